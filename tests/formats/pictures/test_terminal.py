import random
import sys

import conllu
import pytest

import nmst
from nmst.formats.pictures.branches import draw_branches
from tests.columns import chain_sentence
from tests.formats.pictures.sentences import random_heads, sentence, sure
from tests.paths import CLEAN, INPUTS

ERRORS = INPUTS / "special" / "system-errors.conllu"


def heads_in(rows):
    """Follows each branch as the eye does: left to a corner, then along that trunk."""
    heads = []
    for row in rows:
        corners = [i for i, shape in enumerate(row) if shape in "╭├╰"]
        if not corners:
            heads.append(0 if row[0] == "─" else None)
            continue
        [column] = corners
        top = bottom = len(heads)
        while rows[top][column] not in "╭┬":
            top -= 1
        while rows[bottom][column] not in "╰┴":
            bottom += 1
        [head] = [i + 1 for i in range(top, bottom + 1) if rows[i][column] in "┬┼┴"]
        heads.append(head)
    return heads


def test_every_head_can_be_read_off_the_branches():
    rng = random.Random(0)
    for length in [*range(1, 25)] * 10 + [80, 200]:
        heads = random_heads(rng, length)
        rows, cut = draw_branches(heads)
        assert heads_in(rows) == [None if i in cut else h for i, h in enumerate(heads, 1)]
        assert not cut or length >= 80


def test_errors_are_marked_beside_their_gold_arcs(cli):
    assert cli("show", ERRORS, "--gold", CLEAN).stdout.split("\n\n")[2].splitlines() == [
        "Sentence 3, line 19: 1 wrong",
        "# sent_id = c3",
        "# text = Parcels came from Oslo that rattled.",
        "  ╭────── nsubj       1 Parcels  NOUN",
        "──┼────── root        2 came     VERB",
        "  │ ╭──── case        3 from     ADP",
        "  ├─┼──── obl         4 Oslo     PROPN",
        "  │ │ ╭── nsubj       5 that     PRON",
        "  │ ╰─┴── acl:relcl ! 6 rattled  VERB   ! gold acl:relcl of 1 Parcels",
        "  ╰────── punct       7 .        PUNCT",
    ]


def test_doubt_open_arcs_and_alternatives_are_marked(cli):
    text = sentence([0, 1, "_"], misc=sure(0.8, 0.7999, 1))
    text += sentence([0, 1, 1], comments=["rank = 1"]) + sentence([0, 1, 2], comments=["rank = 2"])
    first, best, second, _ = (
        tree.splitlines() for tree in cli("show", stdin=text).stdout.split("\n\n")
    )
    assert first[0] == "Sentence 1, line 1: 1 doubtful, 1 unattached"
    assert "?" not in first[1] and first[2].endswith("? head 79%, label 100%")
    assert (best[0], second[0]) == ("Sentence 2, line 6", "Sentence 2, line 11: 1 changed")
    assert ["*" in line for line in second[2:]] == [False, False, True]


def test_escapes_are_spelt_out_even_where_colour_is_on(capsys, monkeypatch, tmp_path):
    evil, path = "\x1b]0;x\x07\x9b\u202e", tmp_path / "a.conllu"
    path.write_text(sentence([0], [evil], [evil], comments=[evil]), "utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    for no_color in "", "1":
        monkeypatch.setenv("NO_COLOR", no_color)
        nmst.show(path)
        text = capsys.readouterr().out
        assert text.count("<U+001B>]0;x<U+0007><U+009B><U+202E>") == 3
        assert ("\x1b[1m" in text) == (not no_color)
        assert text.count("\x1b") == text.count("\x1b[") and not set(text) & set(evil[-3:])


def test_columns_line_up_after_wide_and_combining_characters(cli):
    lines = cli("show", stdin=sentence([0, 1, 1], ["中文", "x\u0301yzw", "a"])).stdout.splitlines()
    assert [line[line.rindex(form) :] for line, form in zip(lines[1:], "中xa", strict=False)] == [
        "中文  X",
        "x\u0301yzw  X",
        "a     X",
    ]


def test_a_chain_of_2000_words_stays_narrow_and_names_the_heads_it_cannot_draw(cli):
    lines = cli("show", stdin=chain_sentence(2000)).stdout.splitlines()[1:-1]
    assert len(lines) == 2000 and max(map(len, lines)) <= 80
    drawn = heads_in(
        [line[: line.index(" root" if i == 0 else " dep")] for i, line in enumerate(lines)]
    )
    named = [
        int(line.split()[-2]) if head is None else head
        for line, head in zip(lines, drawn, strict=True)
    ]
    assert named == list(range(2000))


def test_token_lists_are_drawn_like_their_file(capsys):
    nmst.show(ERRORS, gold=CLEAN)
    expected = [line for line in capsys.readouterr().out.splitlines() if ", line " not in line]
    system, gold = (conllu.parse(path.read_text("utf-8")) for path in (ERRORS, CLEAN))
    nmst.show(system, gold=gold)
    assert [
        line for line in capsys.readouterr().out.splitlines() if ", line " not in line
    ] == expected


@pytest.mark.parametrize(
    ("text", "gold", "message"),
    [
        ("", None, "<stdin>: no sentences"),
        (sentence([0, 3, 2]), None, "<stdin>:2: word 2 is in a cycle"),
        (sentence([0], misc=sure("nan")), None, "<stdin>:1: HeadProb 'nan' is not a number"),
        (sentence([0], ["a"]), sentence([0], ["b"]), "<stdin>:1: the words differ: 'a' here"),
        (sentence([0, 1]), sentence([0]), "<stdin>:2: the sentence goes on with 'w2'"),
        (sentence([0]) * 2, sentence([0]), "<stdin>:3: the file goes on"),
        (sentence([0]), sentence([0]) * 2, "gold:3: the file goes on"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_old_page(cli, tmp_path, text, gold, message):
    (tmp_path / "gold").write_text(gold or "")
    (tmp_path / "a.html").write_text("old")
    options = ["--gold", tmp_path / "gold"] if gold else []
    result = cli("show", "-o", tmp_path / "a.html", *options, stdin=text)
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and message in line
    assert (tmp_path / "a.html").read_text() == "old"


def test_a_page_cannot_overwrite_a_treebank(cli, tmp_path):
    assert cli("show", CLEAN, "-o", tmp_path / "a.conllu").exit_code == 2
    assert not list(tmp_path.iterdir())


def test_sent_id_takes_one_sentence_with_its_alternatives(cli):
    ranked = [("s1", 1), ("s1-rank2", 2), ("s10", 1)]
    text = "".join(sentence([0], comments=[f"sent_id = {i}", f"rank = {r}"]) for i, r in ranked)
    shown = cli("show", "--sent-id", "s1", stdin=text).stdout.splitlines()
    assert [line for line in shown if "sent_id" in line] == [
        "# sent_id = s1",
        "# sent_id = s1-rank2",
    ]
    missing = cli("show", "--sent-id", "s", stdin=text)
    assert (missing.exit_code, missing.stderr) == (1, "<stdin>: no sentence has the sent_id 's'\n")


def test_a_picture_of_too_many_trees_is_refused(cli, tmp_path):
    result = cli("show", "-o", tmp_path / "a.svg", stdin=sentence([0]) * 101)
    assert result.exit_code == 1 and "--sent-id" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_several_files_are_drawn_in_order_and_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "more").mkdir()
    texts = {"a": sentence([0], ["one"]), "more/b": "", "more/c": sentence([0, 1], ["two", "x"])}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "gold").write_text(texts["a"] + sentence([2, 0], ["two", "x"]))
    shown = cli("show", "a", "more", "--gold", "gold").stdout.replace("\\", "/").splitlines()
    assert [line for line in shown if line.startswith("Sentence")] == [
        "Sentence 1 of a, line 1",
        "Sentence 1 of more/c, line 1: 2 wrong",
    ]
    assert cli("show", "-", "a", "-").exit_code == 2
    assert cli("show", "a", "b", "-o", "a.html").stderr.startswith("b: ")
    assert not (tmp_path / "a.html").exists()


def test_translit_and_gloss_stand_beside_the_form(cli):
    text = sentence([2, 0], ["я", "сплю"], misc=["Gloss=1SG", "Gloss=sleep.1SG|Translit=splju"])
    assert [
        line[line.index(" ", 9) :] for line in cli("show", stdin=text).stdout.splitlines()[1:3]
    ] == [
        "    1 я            1SG        X",
        "   2 сплю  splju  sleep.1SG  X",
    ]
