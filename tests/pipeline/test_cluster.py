"""Real Dask processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys

import pytest

from tests.paths import CLEAN, DEMO_TRAIN, INPUTS, ROOT
from tests.pipeline.languages import TEXTS, install_languages

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GIVE_UP_ON_A_DEAD_WORKER = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and its two worker processes."""
    contact, processes = tmp_path_factory.mktemp("dask") / "scheduler.json", []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", contact]
        variables = os.environ | {"PYTHONPATH": str(ROOT), GIVE_UP_ON_A_DEAD_WORKER: "3s"}
        processes.append(subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        with distributed.Client(scheduler_file=str(contact), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield json.loads(contact.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def parse(cli, tiny_model):
    return lambda *flags, **options: cli("parse", "-m", tiny_model("joint"), *flags, **options)


@pytest.mark.parametrize(
    "arguments",
    [
        [DEMO_TRAIN, "--kbest", 2, "--confidence"],
        [INPUTS / "ordinary" / "plus-reordered.conllup"],
        [INPUTS / "ordinary" / "conll2009.conll09"],
        [INPUTS / "broken" / "plain-text.txt", "--from", "text"],
        [INPUTS / "broken" / "skipped-id.conllu"],
    ],
)
def test_a_cluster_changes_no_byte(parse, cluster, monkeypatch, arguments):
    monkeypatch.setattr("nmst.pipeline.reader.BLOCK_BYTES", 3000)
    here, there = parse(*arguments), parse(*arguments, "--cluster", cluster[0])
    assert (there.exit_code, there.stderr) == (here.exit_code, here.stderr)
    assert there.stdout == here.stdout != ""


def test_workers_write_a_folder_and_report_its_faults(parse, cluster, tmp_path):
    broken = [INPUTS / "broken" / name for name in ("skipped-id.conllu", "truncated.conllu.gz")]
    result = parse(CLEAN, *broken, "-o", tmp_path, "--on-error", "skip", "--cluster", cluster[0])
    assert result.exit_code == 1
    for message in ["skipped-id.conllu:15: ID 6", "ends early", "skipped 1 bad", "1 of 3 files"]:
        assert message in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["clean.conllu", "skipped-id.conllu"]
    assert (tmp_path / "clean.conllu").read_bytes() == parse(CLEAN).stdout_bytes


@pytest.mark.parametrize("to", ["jsonl", "parquet"])
def test_documents_and_tables_are_the_same_from_a_cluster(parse, cluster, tmp_path, to):
    (source := tmp_path / "in.jsonl").write_text('{"text": "Dogs bark."}\n{"text": ""}\n' * 2)
    flags = [source, "--to", to, "--ids"]
    expected = parse(*flags).stdout_bytes
    assert parse(*flags, "--cluster", cluster[0]).stdout_bytes == expected != b""
    (folder := tmp_path / "out").mkdir()
    parse(*flags, "--cluster", cluster[0], "-o", folder)
    assert [path.read_bytes() for path in folder.iterdir()] == [expected]


def test_workers_get_the_clients_languages(cli, cluster, tiny_model, tmp_path, monkeypatch):
    install_languages(tmp_path / "home", tiny_model)
    monkeypatch.setenv("NMST_HOME", str(tmp_path / "home"))
    lines = (json.dumps({"text": text}) + "\n" for text in [*TEXTS.values()] * 2)
    (source := tmp_path / "in.jsonl").write_text("".join(lines))
    here = cli("parse", source, "--ids")
    there = cli("parse", source, "--ids", "--cluster", cluster[0])
    assert "# lang = de" in here.stdout and "Armenian (hy) 2" in here.stderr
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)
    (folder := tmp_path / "out").mkdir()
    assert cli("parse", source, "--cluster", cluster[0], "-o", folder).stderr == here.stderr
    assert (folder / "in.jsonl.conllu").read_bytes() == here.stdout_bytes


def test_a_worker_may_die_in_mid_run(parse, cluster, monkeypatch):
    from nmst.pipeline.cluster import Cluster

    monkeypatch.setattr("nmst.pipeline.reader.BLOCK_BYTES", 1000)
    submit, jobs = Cluster._submit, []

    def submit_and_kill(self, sentences):
        jobs.append(submit(self, sentences))
        if len(jobs) == 10:
            cluster[1][0].kill()
        return jobs[-1]

    monkeypatch.setattr(Cluster, "_submit", submit_and_kill)
    assert parse(DEMO_TRAIN, "--cluster", cluster[0]).stdout == parse(DEMO_TRAIN).stdout
    assert len(jobs) > 15


def test_local_workers_listen_on_loopback_only(parse, spawn, tiny_model):
    import psutil

    process = spawn("parse", "-m", tiny_model("joint"), "--cluster", "local", "--threads", 1)
    process.stdin.write(CLEAN.read_bytes())
    process.stdin.flush()
    expected = parse(CLEAN).stdout_bytes
    assert process.stdout.read(len(expected)) == expected
    family = [main := psutil.Process(process.pid), *main.children(recursive=True)]
    sockets = [connection for member in family for connection in member.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 0


@pytest.mark.parametrize("template", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}"])
def test_an_unreachable_scheduler_is_one_line(parse, monkeypatch, template):
    monkeypatch.setattr("nmst.pipeline.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # bound, so that nothing else can listen there
        closed.bind(("127.0.0.1", 0))
        result = parse(CLEAN, "--cluster", template.format(closed.getsockname()[1]))
    assert result.exit_code == 1
    assert "cannot reach a Dask scheduler" in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_missing_extra_is_named(parse, monkeypatch):
    monkeypatch.setitem(sys.modules, "nmst.pipeline.cluster", None)
    assert "pip install 'nmst[cluster]'" in parse(CLEAN, "--cluster", "local").stderr
