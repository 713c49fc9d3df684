"""Splitting and joining sentences, and keeping their `# text` and `sent_id` right.

Arcs that a split or a join makes void are left for the parser to choose.
"""

import re
from collections.abc import Callable
from itertools import count, pairwise
from string import ascii_lowercase

from nmst.errors import InputError
from nmst.web.editor.numbering import redirect, rename, renumber
from nmst.web.editor.sentence import KEEP, Author, Sentence, comment_key

_NEW_PARAGRAPH = "NewPar=Yes"  # in MISC, for a paragraph that starts within a sentence
_OF_BOTH_PARTS = re.compile(r"sent_id|text|lang|speaker(_id)?|addressee")
_TRANSLATION = re.compile(r"text[_\[].+|translit")
_ONCE_IN_A_SENTENCE = ("sent_id", "text", "parallel_id", "rank")


def split_sentence(
    sentence: Sentence, word_id: int, is_taken: Callable[[str], bool]
) -> list[Sentence]:
    """The second part starts at this word. `is_taken` tells which sent_ids the file has."""
    first = sentence.copy()
    word = first.words[word_id - 1]
    token = first.token_of(word)
    if word_id == 1:
        raise InputError(f"{word} already starts a sentence")
    if word is not token.words[0]:
        raise InputError(f"a sentence cannot start inside the token “{token.row['form']}”")
    _forget_approval(first)
    cut = first.rows.index(token.row)
    shared = [line for line in first.comments if _OF_BOTH_PARTS.fullmatch(comment_key(line))]
    second = Sentence(shared, first.rows[cut:])
    del first.rows[cut:]
    if _NEW_PARAGRAPH in token.row.misc:
        token.row.take_misc("NewPar")
        second.comments.insert(0, "# newpar")
    if sent_id := first.comment("sent_id"):
        second.replace_comment("sent_id", unused_id(sent_id, is_taken))
    redirect(first, dict.fromkeys(row["id"] for row in second.rows))
    redirect(second, dict.fromkeys(row["id"] for row in first.rows))
    renumber(second)
    for part in (first, second):
        update_text(part, [sentence])
    return [first, second]


def join_sentences(first: Sentence, second: Sentence) -> Sentence:
    """It has the first one's sent_id."""
    if second.starts("newdoc"):
        raise InputError("a new document starts between the two sentences")
    joined, added = first.copy(), second.copy()
    if second.starts("newpar"):
        added.drop_comments("newpar", "newpar id")
        added.tokens[0].row.take_misc("NewPar")
        added.tokens[0].row.misc += [_NEW_PARAGRAPH]
    _add_comments(joined, added)
    _forget_approval(joined)
    rename(added, {row["id"]: f"next{row['id']}" for row in added.rows})
    joined.rows += added.rows
    renumber(joined)
    # One part's marks would leave all arcs of the other free for a later `--keep-arcs`.
    both_are_marked = all(any(KEEP in word.misc for word in s.words) for s in (first, second))
    for word in joined.words:
        if word["head"] == "0":
            word.head_author = Author.NOBODY
        if not both_are_marked:
            word.take_misc("Keep")
    update_text(joined, [first, second])
    return joined


def update_text(sentence: Sentence, sources: list[Sentence]) -> None:
    """Makes `# text` agree with the tokens. Unusual spaces in the text of `sources` stay."""
    spaces: dict[tuple[str, str], str] = {}
    for source in sources:
        parts = re.split(r"(\s+)", source.comment("text") or "")
        spaces.update(zip(pairwise(parts[::2]), parts[1::2], strict=True))
    chunks = sentence.text().split(" ")
    text = chunks[0] + "".join(spaces.get(pair, " ") + pair[1] for pair in pairwise(chunks))
    sentence.replace_comment("text", text)


def unused_id(sent_id: str, is_taken: Callable[[str], bool]) -> str:
    """`s1b` for `s1`, or else `s1c` and so on."""
    suffixes = (letter * size for size in count(1) for letter in ascii_lowercase[1:])
    return next(sent_id + suffix for suffix in suffixes if not is_taken(sent_id + suffix))


def _forget_approval(sentence: Sentence) -> None:
    """Drops the comments that were about the old tree."""
    sentence.set_checked(False)
    sentence.drop_comments("tree_prob")


def _add_comments(joined: Sentence, added: Sentence) -> None:
    for line in added.comments:
        key = comment_key(line)
        own = joined.comment(key)
        if own is not None and _TRANSLATION.fullmatch(key):
            joined.replace_comment(key, f"{own} {added.comment(key)}")
        elif line not in joined.comments and (own is None or key not in _ONCE_IN_A_SENTENCE):
            joined.comments.append(line)
