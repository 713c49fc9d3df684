"""One sentence as rows of fields that can be changed."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from nmst.core.sentences import CONLLU_COLUMNS, Layout, Multiwords, Sentences
from nmst.core.strings import Strings

KEEP = "Keep=Yes"
NO_SPACE = "SpaceAfter=No"
CHECKED = re.compile(r"#[ \t]*checked[ \t]*=[ \t]*yes(?![^ \t\r\n])")


class Author(Enum):
    """Who chose a head or a label. It decides whether the parser may change it."""

    FILE = auto()  # it was in the file, so a person may have made it
    PARSER = auto()  # the parser made it while this editor was running
    USER = auto()  # set in this editor, or marked Keep=Yes
    NOBODY = auto()  # an edit has made it void, and the parser must choose anew


@dataclass
class Row:
    """A word, a multiword token or an empty node. Only `fields` is saved."""

    fields: dict[str, str]  # by column name, in the file's order
    head_author: Author = Author.FILE
    label_author: Author = Author.FILE
    is_tagged_by_user: bool = False
    has_stale_deps: bool = False  # its arc changed, and DEPS could not follow

    def __getitem__(self, column: str) -> str:
        return self.fields[column]

    def __setitem__(self, column: str, value: str) -> None:
        self.fields[column] = value

    def __str__(self) -> str:
        return f"word {self['id']} “{self['form']}”"

    @property
    def is_multiword(self) -> bool:
        return "-" in self["id"]

    @property
    def is_word(self) -> bool:
        return not self.is_multiword and "." not in self["id"]

    @property
    def arc(self) -> tuple[str, str]:
        return self["head"], self["deprel"]

    @property
    def is_kept(self) -> bool:
        return self.head_author is Author.USER

    @property
    def misc(self) -> list[str]:
        return [] if self["misc"] == "_" else self["misc"].split("|")

    @misc.setter
    def misc(self, attributes: list[str]) -> None:
        self["misc"] = "|".join(attributes) or "_"

    def take_misc(self, *names: str) -> list[str]:
        """Removes the attributes with these names from MISC, and returns them."""
        taken = [each for each in self.misc if each.partition("=")[0] in names]
        self.misc = [each for each in self.misc if each not in taken]
        return taken

    def set_author(self, author: Author) -> None:
        self.head_author = self.label_author = author


@dataclass
class Token:
    """A piece of the text. Its `row` is a multiword token's, or else that of its only word."""

    row: Row
    words: list[Row]

    @property
    def space_after(self) -> str:
        return "" if NO_SPACE in self.row.misc else " "


@dataclass
class Sentence:
    comments: list[str]
    rows: list[Row]

    @classmethod
    def from_lines(cls, lines: list[str], names: tuple[str, ...]) -> "Sentence":
        """The lines have passed the reader, and have no spaces around their fields."""
        sentence = cls([line for line in lines if line.startswith("#")], [])
        for line in lines[len(sentence.comments) :]:
            row = Row(dict(zip(names, line.split("\t"), strict=True)))
            if KEEP in row.misc:
                row.set_author(Author.USER)
            sentence.rows.append(row)
        return sentence

    def copy(self) -> "Sentence":
        rows = [replace(row, fields=row.fields.copy()) for row in self.rows]
        return Sentence(self.comments.copy(), rows)

    @property
    def words(self) -> list[Row]:
        return [row for row in self.rows if row.is_word]

    @property
    def tokens(self) -> list[Token]:
        tokens: list[Token] = []
        last_id = None  # of the multiword token that is being filled
        for row in self.rows:
            if row.is_multiword:
                tokens.append(Token(row, []))
                last_id = row["id"].partition("-")[2]
            elif row.is_word and last_id is None:
                tokens.append(Token(row, [row]))
            elif row.is_word:
                tokens[-1].words.append(row)
                if row["id"] == last_id:
                    last_id = None
        return tokens

    def token_of(self, word: Row) -> Token:
        return next(token for token in self.tokens if word in token.words)

    def depth(self, word: Row) -> int:
        """The number of arcs up to a root, or up to a word that has no head."""
        words, depth = self.words, 0
        while word["head"] not in ("0", "_"):
            word, depth = words[int(word["head"]) - 1], depth + 1
        return depth

    @property
    def has_arcs(self) -> bool:
        return any(word.arc != ("_", "_") for word in self.words)

    @property
    def is_checked(self) -> bool:
        return any(map(CHECKED.match, self.comments))

    def set_checked(self, checked: bool) -> None:
        self.comments = [line for line in self.comments if not CHECKED.match(line)]
        if checked:
            self.comments.append("# checked = yes")

    def comment(self, key: str) -> str | None:
        """The value in the first `# key = value` line."""
        for line in self.comments:
            if comment_key(line) == key:
                return line.partition("=")[2].strip()
        return None

    def starts(self, part: str) -> bool:
        """Whether it has the comment `newdoc` or `newpar`, with or without an id."""
        return any(comment_key(line) in (part, f"{part} id") for line in self.comments)

    def replace_comment(self, key: str, value: str) -> None:
        """Does nothing if the sentence has no such comment."""
        for index, line in enumerate(self.comments):
            if comment_key(line) == key and self.comment(key) != value:
                self.comments[index] = f"# {key} = {value}"
                return

    def drop_comments(self, *keys: str) -> None:
        self.comments = [line for line in self.comments if comment_key(line) not in keys]

    def text(self) -> str:
        """As the tokens spell it."""
        return "".join(token.row["form"] + token.space_after for token in self.tokens).rstrip(" ")

    def lines(self) -> list[str]:
        return [*self.comments, *("\t".join(row.fields.values()) for row in self.rows)]

    def conllu(self) -> str:
        """In the file's columns, with plain spacing and no blank line."""
        return "\n".join(self.lines()) + "\n"

    def as_sentences(self) -> Sentences:
        """The arrays that a model or a picture takes. A word's line number is its ID."""
        words = self.words
        columns = {name: Strings.from_list(word[name] for word in words) for name in CONLLU_COLUMNS}
        multiwords = [token for token in self.tokens if token.row.is_multiword]
        comments = Strings.from_list(["".join(f"{line}\n" for line in self.comments)])
        return Sentences(
            blocks=comments,
            comments=comments,
            offsets=np.array([0, len(words)]),
            columns=columns,
            multiwords=Multiwords(
                firsts=np.array([int(token.words[0]["id"]) - 1 for token in multiwords], np.int64),
                lasts=np.array([int(token.words[-1]["id"]) - 1 for token in multiwords], np.int64),
                form=Strings.from_list(token.row["form"] for token in multiwords),
                misc=Strings.from_list(token.row["misc"] for token in multiwords),
            ),
            lines=np.arange(1, len(words) + 1),
            layout=Layout(),
            source="<editor>",
        )


def comment_key(line: str) -> str:
    """`text` for `# text = Hello`, and `newpar` for `# newpar`."""
    return line[1:].partition("=")[0].strip()
