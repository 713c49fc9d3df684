import numpy as np
import pytest

from nmst.core.predictions import Predictions
from nmst.core.strings import Strings
from nmst.words.markup import Markup
from tests.columns import word_rows
from tests.words.spaced import conllu_of, sentences_of


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ('<p>^ a <a␣href="x">^ b^ </a>^ <br/>^ </p>', "a b"),
        ("## a **^ b^ ** ~~^ c^ ~~ &nbsp; <!--␣c␣-->", "a b c"),
        ("> a *^ b^ *^ , `^ c^ ` _^ d^ _", "a b , c d"),
        ("a [^ b c^ ]^ (^ https://x.org^ )^ .", "a b c ."),
        ("--- a --- b ```python", "a --- b"),
        ("2 * 3 * 4^ *^ 5^ *^ 6", None),
        ("#^ 1 is > # 2 [^ a^ ] (^ b^ ) *^ c <a@b.org> < b >", None),
        ("<hr> **", None),
    ],
)
def test_which_tokens_are_hidden(written, seen):
    markup = Markup.find(sentences_of("a", written))
    assert seen == (markup and " ".join(markup.removed().column("form").to_list()[1:]))


def test_markup_is_attached_inside_its_scope_in_each_of_the_best_trees():
    markup = Markup.find(sentences_of("Hi", "<p> a ** big red ** car </p>"))
    trees = markup.removed().select(np.array([0, 1, 1]))
    columns = {
        "head": Strings.from_list("0" + "4440" + "0123"),
        "deprel": Strings.repeated("dep", 9),
        "upos": Strings.repeated("X", 9),
        "lemma": trees.column("form"),
    }
    predicted = Predictions(trees, columns, np.array([0, 0, 1]), None, np.arange(9) / 10)
    whole = markup.restored(predicted, retag=False)
    assert "".join(whole.columns["head"].to_list()) == "0" + "77477507" + "20424452"
    assert whole.columns["upos"].to_list()[:4] == ["X", "PUNCT", "X", "PUNCT"]
    assert whole.columns["deprel"].to_list()[:4] == ["dep", "punct", "dep", "punct"]
    assert whole.columns["lemma"].to_list() == whole.sentences.column("form").to_list()
    assert whole.head_probabilities[:6].tolist() == [0, 1, 0.1, 1, 0.2, 0.3]


@pytest.mark.parametrize("flags", [(), ("--confidence", "--kbest", 3), ("--tag-only",)])
def test_markup_leaves_the_other_words_as_they_were(cli, flags):
    def parsed(text):
        trees = word_rows(cli("parse", *flags, stdin=conllu_of(text)).stdout)
        heads = [{"0": "ROOT"} | {row[0]: row[1] for row in rows} for rows in trees]
        return [
            (*row[1:6], head_forms.get(row[6]), row[7])
            for rows, head_forms in zip(trees, heads, strict=True)
            for row in rows
            if row[1][0] not in "<*#"
        ]

    plain = parsed("The tea was too sweet for Tom .")
    assert len(plain) >= 8
    assert parsed("## The ** tea ** was <b> too </b> sweet for <br> Tom . </p>") == plain
