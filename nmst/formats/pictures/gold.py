"""Gives each word its gold head and label."""

from collections.abc import Iterable, Iterator

from nmst.errors import InputError
from nmst.formats.pictures.trees import Tree, Word


def with_gold(trees: Iterable[Tree], golds: Iterator[Tree]) -> Iterator[Tree]:
    """Neither stream is empty. They must have the same sentences, of the same words."""
    gold = None
    for tree in trees:
        if gold is None or not tree.is_alternative:
            last_gold, gold = gold, next(golds, None)
            if gold is None:
                assert last_gold is not None
                raise _goes_on("file", tree, tree.words[0], last_gold)
        _check_same_words(tree, gold)
        for word, right in zip(tree.words, gold.words, strict=True):
            word.gold_head, word.gold_label = right.head, right.label
        yield tree
    if extra := next(golds, None):
        raise _goes_on("file", extra, extra.words[0], tree)


def _check_same_words(tree: Tree, gold: Tree) -> None:
    for word, right in zip(tree.words, gold.words, strict=False):
        if word.form != right.form:
            cause = (
                f"the words differ: {word.form[:40]!r} here, "
                f"but {right.form[:40]!r} at {gold.source}:{right.line}"
            )
            raise InputError(cause, tree.source, word.line)
    shorter, longer = sorted((tree, gold), key=lambda each: len(each.words))
    if len(longer.words) > len(shorter.words):
        raise _goes_on("sentence", longer, longer.words[len(shorter.words)], shorter)


def _goes_on(what: str, longer: Tree, word: Word, shorter: Tree) -> InputError:
    """For a file or sentence that still has `word` where the other has ended."""
    end = f"{shorter.source}:{shorter.words[-1].line}"
    cause = f"the {what} goes on with {word.form[:40]!r} here, but ends at {end}"
    return InputError(cause, longer.source, word.line)
