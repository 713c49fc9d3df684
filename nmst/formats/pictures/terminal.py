"""A tree as text. Colour only repeats what the marks say."""

from nmst.formats.pictures.branches import draw_branches
from nmst.formats.pictures.text import cell_width, clipped, percent, visible
from nmst.formats.pictures.trees import Tree, Word

_FAR = 15  # rows, beyond which a branch is hard to follow by eye
_PLAIN, _BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "", "1", "2", "31", "32", "33", "36"

_Piece = tuple[str, str]  # text and style


def tree_text(tree: Tree, colour: bool, names_file: bool = False) -> str:
    """A heading, the comments, a line for each word, and a blank line."""
    words = tree.words
    branches, cut = draw_branches([word.head for word in words])
    labels = _padded([word.label for word in words])
    forms = _padded([word.form for word in words])
    tags = _padded(["" if word.tag == "_" else word.tag for word in words])
    tiers = [_padded([getattr(word, name) for word in words]) for name in tree.tiers()]
    id_width = len(str(len(words)))
    lines = [[(_heading(tree, names_file), _BOLD)]]
    lines += [[(comment, _DIM)] for comment in tree.comments]
    for index, word in enumerate(words):
        mark, style = _mark(word)
        # The label comes before the form, so that terminals which reorder right-to-left text
        # take the line as left-to-right.
        pieces = [
            (branches[index], _PLAIN),
            (labels[index], style),
            (f"{mark} {index + 1:{id_width}}", style or _DIM),
            (forms[index], style or _BOLD),
            *((f" {tier[index]}", _PLAIN) for tier in tiers),
            (f" {tags[index]}", _DIM),
        ]
        if word.head and (index + 1 in cut or abs(index + 1 - word.head) > _FAR):
            pieces.append((f" head {_name(tree, word.head)}", _DIM))
        lines.append(pieces + _notes(tree, word))
    return "".join(_line(pieces, colour) for pieces in lines) + "\n"


def _heading(tree: Tree, names_file: bool) -> str:
    counts = {
        "doubtful": sum(word.doubtful for word in tree.words),
        "wrong": sum(word.wrong for word in tree.words),
        "changed": sum(word.changed for word in tree.words),
        "unattached": sum(word.head is None for word in tree.words),
    }
    of_file = f" of {visible(tree.source)}" if names_file else ""
    heading = f"Sentence {tree.number}{of_file}, line {tree.words[0].line}"
    found = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    return f"{heading}: {found}" if found else heading


def _mark(word: Word) -> _Piece:
    if word.wrong:
        return "!", _RED
    if word.changed:
        return "*", _CYAN
    return ("?", _YELLOW) if word.doubtful else (" ", _PLAIN)


def _notes(tree: Tree, word: Word) -> list[_Piece]:
    notes = []
    if word.doubtful:
        parts = [
            f"{name} {percent(value)}"
            for name, value in (("head", word.head_prob), ("label", word.label_prob))
            if value is not None
        ]
        notes.append((f" ? {', '.join(parts)}", _YELLOW))
    if word.wrong:
        gold = clipped(word.gold_label)
        if word.wrong_head:
            gold += f" of {_name(tree, word.gold_head)}" if word.gold_head else ", head 0"
        notes.append((f" ! gold {gold}", _GREEN))
    if word.changed and word.wrong:
        notes.append((" * changed", _CYAN))
    return notes


def _name(tree: Tree, word_id: int) -> str:
    return f"{word_id} {clipped(tree.words[word_id - 1].form)}"


def _padded(column: list[str]) -> list[str]:
    fields = [clipped(field) for field in column]
    widths = [cell_width(field) for field in fields]
    widest = max(widths)
    return [field + " " * (widest - width) for field, width in zip(fields, widths, strict=True)]


def _line(pieces: list[_Piece], colour: bool) -> str:
    styled = []
    for text, style in pieces:
        bare = text.rstrip(" ")
        if colour and style and bare:
            text = f"\x1b[{style}m{bare}\x1b[0m{text[len(bare) :]}"
        styled.append(text)
    return " ".join(styled).rstrip(" ") + "\n"
