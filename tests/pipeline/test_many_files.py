import gzip

import pytest

from tests.columns import chain_sentence, word_rows
from tests.paths import CLEAN, DEMO_TEST, INPUTS

BROKEN = (INPUTS / "broken" / "skipped-id.conllu").read_bytes()


@pytest.fixture
def parse(cli, tiny_model):
    return lambda *flags, **options: cli("parse", "-m", tiny_model("joint"), *flags, **options)


@pytest.fixture
def folders(tmp_path):
    source, target = tmp_path / "in", tmp_path / "out"
    (source / "deep").mkdir(parents=True)
    target.mkdir()
    (source / "b.conllu").write_bytes(CLEAN.read_bytes())
    (source / "deep" / "a.conllu.gz").write_bytes(gzip.compress(DEMO_TEST.read_bytes()))
    return source, target


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_folder_stands_for_its_files_in_order(parse, folders):
    assert parse(folders[0]).stdout == parse(CLEAN, DEMO_TEST).stdout != ""


def test_each_input_gets_an_output_and_a_rerun_skips_those(parse, folders):
    source, target = folders
    assert parse(source, "-o", target).exit_code == 0
    assert names(target) == ["b.conllu", "deep/a.conllu.gz"]
    assert (
        gzip.decompress((target / "deep/a.conllu.gz").read_bytes()) == parse(DEMO_TEST).stdout_bytes
    )
    (target / "deep/a.conllu.gz").write_text("done")
    (target / "b.conllu").unlink()
    assert "skipped 1 of 2 files" in parse(source, "-o", target).stderr
    assert (target / "deep/a.conllu.gz").read_text() == "done"
    assert (target / "b.conllu").read_bytes() == parse(CLEAN).stdout_bytes


def test_a_bad_file_is_reported_and_the_others_finish(parse, folders):
    source, target = folders
    (source / "a.conllu").write_bytes(BROKEN)
    result = parse(source, source.parent / "absent", "-o", target)
    assert result.exit_code == 1
    assert "a.conllu:15: ID 6, 5 expected\n" in result.stderr
    assert "2 of 4 files failed" in result.stderr
    assert names(target) == ["b.conllu", "deep/a.conllu.gz"]


def test_inputs_that_would_share_an_output_are_refused_first(parse, folders):
    source, target = folders
    result = parse(source, source / "b.conllu", "-o", target)
    assert (result.exit_code, names(target)) == (1, [])
    assert "would share the output" in result.stderr
    assert "its own output" in parse(source, "-o", source).stderr
    assert parse("-o", target).exit_code == 2


def test_an_output_folder_inside_the_input_is_not_read(parse, folders):
    inside = folders[0] / "parsed"
    inside.mkdir()
    parse(folders[0], "-o", inside)
    assert "skipped 2 of 2 files" in parse(folders[0], "-o", inside).stderr


def test_text_files_gain_a_suffix_or_share_one_count(parse, tmp_path, folders):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path in paths:
        path.write_text("One line\nAnother\n")
    parse(*paths, "--from", "lines", "-o", folders[1])
    assert names(folders[1]) == ["a.txt.conllu", "b.txt.conllu"]
    lines = parse(*paths, "--from", "lines").stdout.split("\n")
    assert [line[-1] for line in lines if "sent_id" in line] == ["1", "2", "3", "4"]
    assert lines.count("# newdoc") == 2


def test_skipping_reports_each_bad_sentence_and_ends_with_a_count(parse):
    result = parse("--on-error", "skip", stdin=BROKEN + chain_sentence(5001).encode() + BROKEN)
    assert (result.exit_code, len(word_rows(result.stdout))) == (0, 4)
    *reports, count = result.stderr.splitlines()
    assert [report.split(":")[2] for report in reports] == ["15", "5027", "5043"]
    assert "skipped 3 bad" in count


def test_skipping_does_not_hide_a_file_of_another_kind(parse):
    result = parse(INPUTS / "broken" / "plain-text.txt", "--on-error", "skip")
    assert result.exit_code == 1
    assert "--from text" in result.stderr
