"""--encoding, and the hints for input in another encoding or format."""

import pytest

from nmst import InputError
from nmst.machine.encodings import as_utf8
from tests.paths import INPUTS

TREEBANK = "".join(
    f"1\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\n2\tété\t_\tX\t_\t_\t1\tdep\t_\t_\n\n"
    for word in ["café", "là"] * 3
)
TEXT = "Le café est là.\nQuel été!\n" * 3
VECTORS = "2 2\ncafé 0.5 1.5\nlà 2.5 3.5\n"
COMMANDS = {
    "parse in": TREEBANK,
    "parse in --from text": TEXT,
    "show in": TREEBANK,
    "eval in in": TREEBANK,
    "train in --arch edge-mlp --set width=16 --epochs 1 --threads 1 -o -": TREEBANK,
    "embed-prep in --min-count 1 --dim 4 --threads 1 -o -": TEXT,
    "embed-prep in --from conllu --min-count 1 --dim 4 --threads 1 -o -": TREEBANK,
    "embed-prep in --from vectors -o -": VECTORS,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_other_encodings_or_names_the_flag(cli, tmp_path, monkeypatch, command):
    def run(encoding, *flags):
        (tmp_path / "in").write_bytes(COMMANDS[command].encode(encoding))
        return cli(*command.split(), *flags)

    monkeypatch.chdir(tmp_path)
    expected = run("utf-8").stdout_bytes
    assert expected
    for encoding in "utf-16", "latin-1", "gbk":
        assert run(encoding, "--encoding", encoding).stdout_bytes == expected
        refused = run(encoding)
        assert refused.exit_code == 1
        assert "--encoding" in refused.stderr and encoding in refused.stderr
    assert run("utf-8", "--encoding", "base64").exit_code == 2


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(("encoding", "fault"), [("utf-16", b"\0\xdc"), ("gbk", b"\xff\xff")])
def test_blocks_may_end_anywhere_and_a_fault_has_its_line(size, encoding, fault):
    def convert(data):
        blocks = [data[start : start + size] for start in range(0, len(data), size)]
        return b"".join(as_utf8(blocks, encoding, "f"))

    data = "上\n中国\n人".encode(encoding)
    assert convert(data) == "上\n中国\n人".encode()
    for spoilt in data + fault + data, data[:-1]:
        with pytest.raises(InputError, match=f"^f:3: not {encoding} "):
            convert(spoilt)


@pytest.mark.parametrize(
    ("command", "file", "hint"),
    [
        ("parse", "broken/plain-text.txt", "use --from text"),
        ("embed-prep --from conllu -o -", "broken/plain-text.txt", "use --from text"),
        ("train -o -", "broken/plain-text.txt", "first use `nmst parse --from text`"),
        ("show", "broken/plain-text.txt", "first use `nmst parse --from text`"),
        ("train -o -", "ordinary/conll2009.conll09", "use --from conll09"),
        ("show", "ordinary/conll2009.conll09", "end the file's name in .conll09"),
    ],
)
def test_a_hint_fits_the_command(cli, command, file, hint):
    result = cli(*command.split(), "-", stdin=(INPUTS / file).read_bytes())
    assert result.stderr.splitlines()[0].endswith(f", {hint}")
