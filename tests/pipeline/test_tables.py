"""CSV and Parquet, a JSON line's other fields, and ids that do not collide."""

import csv
import io
import json
from itertools import chain

import conllu
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import nmst
from nmst.core.strings import Strings
from nmst.errors import UsageError
from nmst.formats.csv import csv_header, csv_rows


def lines_of(*objects):
    return "".join(json.dumps({"text": "Hi"} | each) + "\n" for each in objects)


def read_csv(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.fixture
def table(cli, tmp_path):
    def parse(lines, *flags):
        result = cli("parse", "--from", "jsonl", "-o", tmp_path / "t.pq", *flags, stdin=lines)
        assert result.exit_code == 0, result.stderr
        return parquet.read_table(tmp_path / "t.pq").to_pydict(), result.stderr

    return parse


@given(st.lists(st.tuples(*[st.text("ab1é ,;\"'\t\r\n=+-@", max_size=4)] * 2), min_size=1))
def test_a_csv_reader_gets_each_value_back_but_for_a_guard(rows):
    columns = [Strings.from_list(column) for column in zip(*rows, strict=True)]
    header, *found = read_csv(csv_header(["a", "b,"]) + csv_rows(columns))
    assert header == ["a", "b,"]
    for cell, value in zip(chain(*found), chain(*rows), strict=True):
        if len(value) > 1 and value.lstrip()[:1] in tuple("=+@"):
            assert cell == f"'{value}"
        assert cell == value or (cell == f"'{value}" and value.lstrip("' \t\r\n")[0] in "=+-@")


def test_only_what_could_be_a_formula_is_guarded():
    values = ["=SUM(A1)", "-2+3", "+1", "@a", "-LRB-", "-", "=", "-5", "-0.5", "'s", "a=b"]
    cells = csv_rows([Strings.from_list(values)]).decode().split()
    assert cells == [f"'{value}" for value in values[:5]] + values[5:]


def test_csv_has_the_rows_of_parquet(cli, table, tmp_path):
    first = {"id": 7, "text": 'Café, "so" good.', "note": "a\nb", "share": 0.25, "ok": True}
    lines = lines_of(first, {"id": 8, "text": ""}, {"id": 9, "year": -44})
    expected, _ = table(lines, "--confidence")
    cli("parse", "--from", "jsonl", "--confidence", "-o", tmp_path / "t.csv", stdin=lines)
    header, *rows = read_csv((tmp_path / "t.csv").read_bytes())
    assert header == list(expected)
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        for cell, value in zip(cells, expected[name], strict=True):
            if isinstance(value, str | None):
                assert cell == (value or "")
            else:
                assert json.loads(cell) == pytest.approx(value, 1e-3)


def test_other_fields_become_columns_of_a_type_that_holds_all_their_values(table):
    first = {"year": 2020, "mixed": 1, "share": 1, "big": 2**60, "tags": ["é"], "Form": "x"}
    last = {"mixed": "one", "share": 0.5, "big": 0.5, "late": False, "html": "x" * 5000}
    found, log = table(lines_of(first, last | {"lang": "mine"}))
    assert {name: found[name] for name in list(found)[15:]} == {
        "lang": ["en", "mine"], "year": [2020, None], "mixed": ["1", "one"], "share": [1.0, 0.5],
        "big": [str(2**60), "0.5"], "tags": ['["é"]', None], "meta_Form": ["x", None],
        "late": [None, False],
    }  # fmt: skip
    assert "leaves out the field 'html'" in log


def test_conllu_has_other_fields_as_comments_of_the_document(cli):
    lines = lines_of({"text": "Dogs bark. Cats nap.", "year": 2020, "by =": "A\n# B", "no": None})
    first, second = conllu.parse(cli("parse", "--from", "jsonl", stdin=lines).stdout)
    assert list(first.metadata.items())[-2:] == [("meta::year", "2020"), ("meta::by_", "A # B")]
    assert list(second.metadata) == ["sent_id", "text"]


def test_ids_keep_their_type(table):
    assert table(lines_of({"id": 2**60}, {"id": 3.0}))[0]["doc_id"] == [2**60, 3]
    assert table(lines_of({"id": 2}, {"id": "b"}))[0]["doc_id"] == ["2", "b"]
    assert table(lines_of({"id": 2}, {}))[0]["doc_id"] == ["2", "stdin:2"]


def test_a_made_up_id_is_never_a_given_one(cli, tmp_path):
    def ids(*arguments, **options):
        sentences = conllu.parse(cli("parse", "--from", "jsonl", *arguments, **options).stdout)
        return [sentence.metadata["newdoc id"] for sentence in sentences]

    assert ids(stdin=lines_of({}, {"id": 1})) == ["stdin:1", "1"]
    far_apart = lines_of({}) + "\n" * 300_000 + lines_of({"id": 1})
    (tmp_path / "a").write_text(far_apart)
    assert ids(tmp_path / "a") == ["a:1", "1"]
    assert "use --ids" in cli("parse", "--from", "jsonl", stdin=far_apart).stderr


@pytest.mark.parametrize("format", ["jsonl", "text"])
def test_the_tables_of_a_folder_share_their_columns_and_no_id(cli, tmp_path, format):
    for folder in "in", "out":
        (tmp_path / folder).mkdir()
    for name, fields in ("a", {}), ("b", {"year": 1}):
        (tmp_path / "in" / name).write_text(lines_of(fields) if format == "jsonl" else "Hi")
    cli("parse", tmp_path / "in", "--from", format, "--to", "parquet", "-o", tmp_path / "out")
    a, b = (pandas.read_parquet(path) for path in sorted((tmp_path / "out").iterdir()))
    assert list(a) == list(b)
    line = ":1" if format == "jsonl" else ""
    assert [*a["sent_id"], *b["sent_id"]] == [f"a{line}-1", f"b{line}-1"]


def test_pandas_refuses_repeated_ids():
    documents = list(nmst.load().pipe(["Hi", "Ho"]))
    for ids in [1, 1], [1, "1"]:
        with pytest.raises(UsageError, match="repeated"):
            nmst.to_pandas(documents, ids)


def test_an_earlier_parse_is_replaced_and_no_number_rewritten(cli):
    parse = ["parse", "--from", "jsonl", "--to", "jsonl"]
    once = cli(*parse, stdin='{"a":1e400,"text":"Hi","b":[1.10, "\\u00e9"]}').stdout
    assert cli(*parse, stdin=once).stdout == once
    annotated = once.replace('"lemma"', '"ner":"O","lemma"')
    assert "would overwrite its field" in cli(*parse, stdin=annotated).stderr


def test_a_suffix_gets_its_format_or_a_refusal(cli, tmp_path):
    def parse(name):
        return cli("parse", "--from", "text", "-o", tmp_path / name, stdin="Hi").exit_code

    assert parse("x.json") == 0 and json.loads((tmp_path / "x.json").read_text())["id"] == "stdin"
    assert parse("x.csv.gz") == 0 and list(pandas.read_csv(tmp_path / "x.csv.gz")["form"]) == ["Hi"]
    assert parse("x.parquet.gz") == parse("x.xlsx") == 2
    assert "CSV is not read" in cli("parse", tmp_path / "x.csv.gz").stderr
