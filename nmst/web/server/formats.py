"""UDPipe's own formats, to and from CoNLL-U."""

import re
from collections.abc import Iterator

from nmst.core.sentences import MAX_WORDS
from nmst.errors import InputError

SOURCE = "data"
_LINE_END = re.compile(r"\r\n?|\n")
_NEW_PART = re.compile(r"#\s*new(?:doc|par)\b")
_ESCAPE = re.compile(r"\\(u[0-9A-F]{4}|.)")
_UNESCAPED = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|"}
_SPACES = re.compile(
    r"(?<=\t)(?:[^\t\n]*\|)?Spaces(?:After|Before|InToken)=[^\t\n]*$", re.MULTILINE
)


def from_words(data: str, format: str) -> str:
    """CoNLL-U for `horizontal` or `vertical` input."""
    blocks = []
    for number, (line, opens_paragraph, words) in enumerate(_word_lists(data, format), 1):
        if len(words) > MAX_WORDS:
            cause = f"the sentence is longer than the limit of {MAX_WORDS:,} words"
            raise InputError(cause, SOURCE, line)
        if number == 1:
            blocks.append("# newdoc\n")
        if opens_paragraph:
            blocks.append("# newpar\n")
        blocks.append(f"# sent_id = {number}\n")
        blocks += [f"{i}\t{word}\t_\t_\t_\t_\t_\t_\t_\t_\n" for i, word in enumerate(words, 1)]
        blocks.append("\n")
    return "".join(blocks)


def _word_lists(data: str, format: str) -> Iterator[tuple[int, bool, list[str]]]:
    """Each sentence's line, whether a further blank line comes before it, and its words."""
    words: list[str] = []
    opens_paragraph = True
    for number, line in enumerate([*_LINE_END.split(data), ""], 1):
        if format == "horizontal":
            words = [
                word.replace("\xa0", " ").strip() or word for word in re.findall(r"[^ \t]+", line)
            ]
        elif line.strip(" \t"):
            if not (word := line.partition("\t")[0].strip(" ")):
                raise InputError("no token before the tab", SOURCE, number)
            words.append(word)
            continue
        if words:
            first_line = number - len(words) if format == "vertical" else number
            yield first_line, opens_paragraph, words
        opens_paragraph = not words
        words = []


def with_normalized_spaces(conllu: str) -> str:
    def plain(misc: re.Match[str]) -> str:
        return "|".join(n for n in misc[0].split("|") if not n.startswith("Spaces")) or "_"

    return _SPACES.sub(plain, conllu)


def from_conllu(conllu: str, format: str, options: frozenset[str], is_start: bool) -> str:
    """Whole sentences as `horizontal`, `vertical` or `plaintext`. `is_start`: none came before."""
    pieces = []
    for block in conllu.split("\n\n")[:-1]:
        lines = block.split("\n")
        rows = [
            [field.strip(" ") for field in line.split("\t")] for line in lines if line[0] != "#"
        ]
        if options and not is_start and any(map(_NEW_PART.match, lines)):
            pieces.append("\n")
        is_start = False
        forms = [row[1] for row in rows if row[0].isdigit()]
        if format == "horizontal":
            pieces.append(" ".join(form.replace(" ", "\xa0") for form in forms) + "\n")
        elif format == "vertical":
            pieces.append("\n".join(forms) + "\n\n")
        elif options:
            pieces.append("".join(_plain_tokens(rows, exact=False)).rstrip(" ") + "\n")
        else:
            pieces += _plain_tokens(rows, exact=True)
    return "".join(pieces)


def _plain_tokens(rows: list[list[str]], *, exact: bool) -> Iterator[str]:
    covered = 0  # the last word of the latest multiword token
    for word_id, form, *_, misc in rows:
        first, _, last = word_id.partition("-")
        if "." in first or int(first) <= covered:
            continue
        covered = int(last or first)
        pairs = (note.partition("=")[::2] for note in misc.split("|"))
        notes = {key: _unescaped(value) for key, value in pairs if exact or key == "SpaceAfter"}
        after = notes.get("SpacesAfter", "" if notes.get("SpaceAfter") == "No" else " ")
        yield notes.get("SpacesBefore", "") + notes.get("SpacesInToken", form) + after


def _unescaped(value: str) -> str:
    def character(escape: re.Match[str]) -> str:
        name = escape[1]
        code = int(name[1:], 16) if len(name) > 1 else 0
        is_blank = chr(code).isspace() or code == 0xFEFF
        return chr(code) if is_blank else _UNESCAPED.get(name, name)

    return _ESCAPE.sub(character, value)
