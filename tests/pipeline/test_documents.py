"""JSON lines in; CoNLL-U, JSON lines and Parquet out."""

import gzip
import json
import sys
from functools import cache

import conllu
import pytest
from pyarrow import parquet

import nmst
from nmst.formats.jsonl.ids import SeenIds
from tests.paths import CLEAN, INPUTS

TEXTS = {
    "a": "We can't go. It's \"late\"\\!",
    "empty": "",
    "b c": "\ufeff  Café 😀 _\r\n\r\nNew\u2028line \x01\0 here.\n",
    "blank": " \n\n",
    "é/7": "1\tno\t_\t_\t_\t_\t_\t_\t_\t_",
}
LINES = "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in TEXTS.items())
FIELDS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "start", "end"]


_load = cache(nmst.load)


@pytest.fixture(autouse=True)
def load_the_model_once(monkeypatch):
    monkeypatch.setattr(nmst, "load", _load)


@pytest.fixture
def parse(cli):
    return lambda lines, *flags: cli("parse", "--from", "jsonl", *flags, stdin=lines)


def objects(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def expected_words(sentence):
    """From CoNLL-U with --offsets and --confidence."""
    words, covered = [], 0
    for token in sentence:
        misc = token["misc"] or {}
        if not isinstance(token["id"], int) or token["id"] > covered:
            start, end = map(int, misc["TokenRange"].split(":"))
        if not isinstance(token["id"], int):
            covered = token["id"][2]
            continue
        feats = "|".join(map("=".join, (token["feats"] or {}).items())) or None
        word = {name: token.get(name) for name in FIELDS} | {"start": start, "end": end}
        shares = {"head_prob": float(misc["HeadProb"]), "label_prob": float(misc["LabelProb"])}
        words.append(word | {"feats": feats} | shares)
    return words


def test_each_document_is_parsed_as_its_own_file_would_be(cli, parse, tmp_path):
    texts = {"a.txt": TEXTS["a"], "b/e.txt": "", "b/f.txt": " No stop\r", "c.txt": "here\n\n\nx "}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    lines = "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in texts.items())
    printed = parse(lines, "--offsets").stdout
    assert printed == cli("parse", tmp_path, "--from", "text", "--ids", "--offsets").stdout
    assert printed.startswith("# newdoc id = a.txt\n# newpar\n# sent_id = a.txt-1\n# text = We")
    ids = [sentence.metadata["sent_id"] for sentence in conllu.parse(printed)]
    assert ids == ["a.txt-1", "a.txt-2", "b/f.txt-1", "c.txt-1", "c.txt-2"]
    named = objects(cli("parse", tmp_path, "--from", "text", "--to", "jsonl"))
    for line, other in zip(named, objects(parse(lines, "--to", "jsonl")), strict=True):
        assert line == {"id": other["id"], "lang": other["lang"], "sentences": other["sentences"]}


def test_the_three_outputs_agree(parse, tmp_path):
    sentences = conllu.parse(parse(LINES, "--offsets", "--confidence").stdout)
    documents = objects(parse(LINES, "--to", "jsonl", "--confidence"))
    assert {line["id"]: line["text"] for line in documents} == TEXTS
    assert [bool(line["sentences"]) for line in documents] == [True, False, True, False, True]
    assert [sentence for line in documents for sentence in line["sentences"]] == [
        {"text": sentence.metadata["text"], "words": expected_words(sentence)}
        for sentence in sentences
    ]
    rows = []
    for line in documents:
        for number, sentence in enumerate(line["sentences"], 1):
            for word in sentence["words"]:
                assert word["form"] in line["text"][word["start"] : word["end"]]
                head = sentence["words"][word["head"] - 1] if word["head"] else {}
                row = {"doc_id": line["id"], "sent_id": f"{line['id']}-{number}"} | word
                row["lang"] = line["lang"]
                row |= {f"head_{name}": head.get(name) for name in ("form", "lemma", "upos")}
                shares = {key: pytest.approx(row[key], 1e-3) for key in row if "prob" in key}
                rows.append(row | shares)
    assert parse(LINES, "--confidence", "-o", tmp_path / "out.parquet").exit_code == 0
    assert parquet.read_table(tmp_path / "out.parquet").to_pylist() == rows


def test_documents_may_span_windows_runs_and_row_groups(parse, monkeypatch, tmp_path):
    texts = ["", "Dogs bark. " * 9, "", "Hi", "Cats sleep.\n\n" * 5100, "", "", "It ends. " * 9, ""]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    monkeypatch.setattr("nmst.core.minibatches._BUDGET", 3_000_000)
    monkeypatch.setattr("nmst.formats.parquet._GROUP_ROWS", 5000)
    documents = objects(parse(lines, "--to", "jsonl", "--threads", 2))
    for line, text in zip(documents, texts, strict=True):
        words = [word for sentence in line["sentences"] for word in sentence["words"]]
        assert "".join(text[w["start"] : w["end"]] for w in words) == "".join(text.split())
    parse(lines, "-o", tmp_path / "out.parquet")
    table = parquet.ParquetFile(tmp_path / "out.parquet")
    assert table.num_row_groups > 1
    assert table.read()["doc_id"].to_pylist() == [*"2" * 27, "4", *"5" * 15300, *"8" * 27]
    monkeypatch.setattr("nmst.core.minibatches._BUDGET", 9000)
    del documents[4]
    short = "".join(json.dumps({"text": line["text"]}) + "\n" for line in documents)
    assert objects(parse(short, "--to", "jsonl")) == documents


def test_other_fields_come_through_as_they_were_written(parse):
    own = '{"n": 1.10, "big": 12345678901234567890123, "s": "\\ud83d", "body": "Hi", "key": 7'
    flags = ["--to", "jsonl", "--text-field", "body", "--id-field", "key"]
    once = parse(f"\ufeff{own}}} \r\n\r\n", *flags)
    assert once.stdout.startswith(own + ',"lang":"en","sentences":[{"text":"Hi","words":[{"id":1,')
    assert objects(parse(once.stdout, *flags)) == objects(once)
    assert parse(own + "}", *flags[2:]).stdout.startswith("# newdoc id = 7\n")


def test_line_numbers_serve_as_ids(cli, parse, tmp_path):
    def ids(result):
        return [sentence.metadata["newdoc id"] for sentence in conllu.parse(result.stdout)]

    lines = '{"text": "a", "id": "x"}\n\n{"text": "b", "id": null}\n{"text": "c"}'
    assert ids(parse(lines)) == ["x", "3", "4"]
    assert ids(result := parse(lines, "--id-field", "")) == ["1", "3", "4"] and not result.stderr
    assert "has no 'ID'" in parse(lines, "--id-field", "ID").stderr
    (tmp_path / "a.jsonl").write_text('{"text": "a"}')
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "b"}'))
    assert ids(cli("parse", tmp_path)) == ["a.jsonl:1", "b.jsonl.gz:1"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "cut', "not JSON: unterminated string starting at character 10"),
        (b"Plain words", "each line must be one object"),
        (b'{"text": "a"} {"text": "b"}', "not JSON: extra data"),
        (b'{"text": "a"}\r{"text": "b"}', "lines must end in LF or CRLF"),
        (b'{"text": "a", "id": 1.0}', "the id '1' is repeated"),
        (b'"text"', "the line is a string, not an object"),
        (b'["text"]', "the line is an array, not an object"),
        (b'{"body": "a"}', "no field 'text'; name the text's with --text-field (it has 'body')"),
        (b'{"text": null}', "'text' is null, not a string"),
        (b'{"text": 7}', "'text' is a number, not a string"),
        (b'{"text": "a\\ud83d"}', "a lone surrogate, U+D83D, at character 1"),
        (b'{"text": "caf\xe9"}', "not UTF-8 (byte 0xE9)"),
        (b'{"text": "a", "id": 1}', "the id '1' is repeated"),
        (b'{"text": "a", "id": "x\\ny"}', "the id 'x\\ny' holds a line break"),
        (b'{"text": "a", "id": "\\udc00"}', "the id holds a lone surrogate"),
        (b'{"text": "a", "id": " "}', "the id is empty"),
        (b'{"text": "a", "id": [1]}', "'id' is an array"),
        (b'{"text": "a", "sentences": 3}', "would overwrite its field 'sentences'"),
        (b'{"text": "a", "sentences": [{"words": ["a"], "ner": ["O"]}]}', "would overwrite its"),
        (b'{"a":' * 30_000, "nested too deeply"),
        (b'{"text": "%s"}' % (b"a" * 500_000), "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named_and_can_be_skipped(parse, monkeypatch, line, message):
    monkeypatch.setattr("nmst.formats.jsonl.lines.MAX_LINE_BYTES", 200_000)
    lines = b'{"text": "Before", "id": 1}\n' + line + b'\n{"text": "After"}\n'
    stopped = parse(lines, "--to", "jsonl")
    assert stopped.exit_code == 1
    assert stopped.stderr.startswith("<stdin>:2: ") and message in stopped.stderr
    assert json.loads(stopped.stdout)["text"] == "Before"
    skipped = parse(lines, "--to", "jsonl", "--on-error", "skip")
    assert [line["text"] for line in objects(skipped)] == ["Before", "After"]
    assert "skipped 1 bad document(s)" in skipped.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (json.dumps([{"text": "a"}]), ":1: a JSON array, not JSON lines"),
        (json.dumps([{"text": "a"}], indent=1), ":1: a JSON array, not JSON lines"),
        (json.dumps({"text": "a"}, indent=1), ":1: JSON that spreads over lines"),
        (LINES.encode("utf-16"), "--encoding utf-16"),
        ('{"body": "a"}', "every line is bad"),
    ],
)
def test_a_file_of_another_kind_cannot_be_skipped(parse, data, message):
    result = parse(data, "--on-error", "skip")
    assert result.exit_code == 1 and message in result.stderr


def test_options_that_do_not_fit(cli, parse, tmp_path):
    assert "use --from jsonl" in cli("parse", stdin=LINES).stderr
    assert parse(LINES.encode("utf-16"), "--encoding", "utf-16").stdout == parse(LINES).stdout
    for flags in ["--ids"], ["--text-field", "a"], ["--kbest", 2, "--to", "jsonl"]:
        assert cli("parse", CLEAN, *flags).exit_code == 2
    for name, data in ("a.jsonl", LINES), ("a.conllu", CLEAN.read_text("utf-8")):
        (path := tmp_path / name).write_text(data, "utf-8")
        assert "would overwrite" in cli("parse", path, "--to", "jsonl", "-o", path).stderr
    assert "would overwrite" in cli("parse", tmp_path, "-o", tmp_path / "a.jsonl").stderr
    for _ in range(2):  # its own earlier output is no input
        assert cli("parse", tmp_path, "-o", tmp_path / "out.jsonl").exit_code == 0


def test_parquet_names_its_extra(parse, monkeypatch):
    monkeypatch.delitem(sys.modules, "nmst.formats.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "the tables extra" in parse(LINES, "--to", "parquet").stderr


def test_column_files_are_documents_by_newdoc(cli):
    word = "1\t_\t_\tX\t_\t_\t{}\t_\t_\t_\n\n"
    comments = ["", "# newdoc id = d\n# text = _\n", "", "# newdoc\n"]
    text = "".join(
        comment + word.format(head) for comment, head in zip(comments, "0_9x", strict=True)
    )
    documents = objects(cli("parse", "--to", "jsonl", "--tag-only", stdin=text))
    assert [(line["id"], len(line["sentences"])) for line in documents] == [
        ("stdin", 1), ("d", 2), ("stdin:10", 1),
    ]  # fmt: skip
    sentences = [sentence for line in documents for sentence in line["sentences"]]
    assert [sentence["text"] for sentence in sentences] == [None, "_", None, None]
    known = dict.fromkeys(FIELDS) | {"id": 1, "form": "_", "lemma": "_", "upos": "X"}
    assert [s["words"] for s in sentences] == [[known | {"head": 0}], [known], [known], [known]]


def test_folders_get_a_table_for_each_file(cli, tmp_path):
    (source := tmp_path / "in").mkdir()
    (target := tmp_path / "out").mkdir()
    (source / "a.jsonl").write_text(LINES)
    (source / "none.jsonl").touch()
    (source / "b.conllu").write_bytes((INPUTS / "special" / "mwt.conllu").read_bytes())
    assert cli("parse", source, "--to", "parquet", "-o", target).exit_code == 0
    tables = {path.name: parquet.read_table(path) for path in target.iterdir()}
    assert set(tables["a.jsonl.parquet"]["doc_id"].to_pylist()) == {"a", "b c", "é/7"}
    assert set(tables["b.conllu.parquet"]["start"].to_pylist()) == {None}
    assert len(tables["none.jsonl.parquet"]) == 0
    assert tables["none.jsonl.parquet"].schema == tables["a.jsonl.parquet"].schema


def test_a_line_is_answered_before_the_next_is_sent(spawn):
    process = spawn("parse", "--from", "jsonl", "--to", "jsonl")
    for text in "Dogs bark.", "":
        process.stdin.write(json.dumps({"text": text}).encode() + b"\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == text


def test_ids_are_remembered_and_not_confused():
    seen, ids = SeenIds(), list(map(str, range(50_000)))
    assert all(map(seen.add, ids)) and not any(map(seen.add, ids))
