"""The server, as UDPipe's clients use it, and its page."""

import http.client
import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from nmst.errors import InputError
from nmst.pipeline.annotator import Annotator
from nmst.web.server import app, batches, work
from nmst.web.server.models import Offer
from nmst.web.server.task import read_task
from tests.paths import CLEAN, INPUTS
from tests.web.hosts import GERMAN, address_of, fetch, languages, running  # noqa: F401

STORY = "  We can't go to the café.  It's\tlate!\n\nNobody saw\u2003it go.\n"
MARKUP = "<html><body><p>It is late.</p></body></html>"
SPANISH = "El barco ya había salido cuando llegamos al puerto, y tuvimos que esperar hasta mañana."
TREES = CLEAN.read_text("utf-8")
ALL = {"tokenizer": "", "tagger": "", "parser": ""}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
LINEAR = INPUTS.parent / "released" / "1" / "linear.nmst"


@pytest.fixture(scope="module")
def models():
    return Offer(["bundled", str(LINEAR)])


@pytest.fixture(scope="module")
def address(models):
    with running(app.server_app(models, 2)) as address:
        yield address


def process(address, data, **parameters):
    status, answer = fetch(address, "/process", urlencode({"data": data, **parameters}), FORM)
    return answer["result"] if status == 200 else (status, answer)


def columns(conllu, *indices):
    rows = [line.split("\t") for line in conllu.splitlines() if line[:1].isdigit()]
    return [[row[index] for index in indices] for row in rows]


def comparable(answer):
    if isinstance(answer, InputError):
        return str(answer)
    return "".join(answer.result), answer.models, answer.warnings


def begun(address, length, sent=b"", more=""):
    """A connection with a POST whose body is still to come."""
    client = socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=60)
    head = f"POST /process HTTP/1.1\r\nHost: x\r\n{more}Content-Length: {length}\r\n\r\n"
    client.sendall(head.encode() + sent)
    return client


def test_models_are_listed_and_found_by_name_but_never_by_path(address):
    listed = {"english-ewt": ["tokenizer", "tagger", "parser"], "linear": ["parser"]}
    assert fetch(address, "/models") == (200, {"models": listed, "default_model": "english-ewt"})
    for name in ("", "english", "en", "eng", "en_ewt", "english-ewt-ud-2.15-241121"):
        answer = fetch(address, f"/process?data=&model={name}")[1]
        assert answer["model"] == "english-ewt" and "UD_English" in str(answer["acknowledgements"])
    for name in ("engl", "english-gum", str(LINEAR)):
        assert "unknown model" in process(address, "", model=name)[1]
    assert fetch(address, "/other")[0] == 404


@pytest.mark.parametrize("copies", [1, 2500])
def test_text_gives_what_parse_gives(address, cli, copies):
    expected = cli("parse", "--from", "text", "--offsets", stdin=STORY * copies).stdout
    assert process(address, STORY * copies, **ALL | {"tokenizer": "ranges"}) == expected


def test_parameters_may_come_in_the_address_or_as_multipart(address):
    expected = process(address, STORY, **ALL)
    assert (
        fetch(address, f"/process?tokenizer&tagger=&parser&{urlencode({'data': STORY})}")[1][
            "result"
        ]
        == expected
    )
    for file in ("", '; filename="story.txt"'):
        parts = [("input", "", "conllu"), *((name, "", "") for name in ALL), ("data", file, STORY)]
        body = "".join(
            f'--==b==\r\nContent-Disposition: form-data; name="{name}"{more}\r\n'
            f"Content-Transfer-Encoding: 8bit\r\n\r\n{value}\r\n"
            for name, more, value in parts
        )
        headers = {"Content-Type": 'multipart/form-data; boundary="==b=="'}
        assert (
            fetch(address, "/process", f"{body}--==b==--\r\n".encode(), headers)[1]["result"]
            == expected
        )


def test_tagger_and_parser_each_change_their_own_columns(address):
    given = "1\tDogs\tx\tX\t_\t_\t0\troot\t_\t_\n2\tbark\t_\t_\t_\t_\t1\tdep\t_\t_\n\n"
    assert process(address, given) == process(address, given, tagger="none", parser="none") == given
    tagged, parsed = process(address, given, tagger=""), process(address, given, parser="")
    assert columns(tagged, 2, 3, 6)[0] == ["dog", "NOUN", "0"]
    assert columns(parsed, 2, 3, 6) == [["x", "X", "2"], ["_", "_", "0"]]


def test_udpipe_s_own_formats_are_read_and_written(address):
    across, down = "New\xa0York can't\n\nIt is\nSo\n", "New York\ncan't\n\n\nIt\nis\n\nSo\n\n"
    assert process(address, across, input="horizontal", output="vertical=paragraphs") == down
    with_tags = down.replace("It", "It\tPRON").replace("\n", "\r\n")
    assert process(address, with_tags, input="vertical", output="horizontal=paragraphs") == across
    assert process(address, STORY, tokenizer="", output="plaintext") == STORY
    assert process(address, STORY, tokenizer="", output="horizontal").startswith("We ca n't go to")
    plain = "We can't go to the café.\nIt's late!\n\nNobody saw it go.\n"
    assert process(address, STORY, tokenizer="", output="plaintext=normalized_spaces") == plain
    lines = process(address, STORY, input="generic_tokenizer=presegmented;normalized_spaces")
    assert lines.count("# sent_id") == 2
    assert {misc for (misc,) in columns(lines, 9)} == {"_", "SpaceAfter=No"}


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        ("tokenizer", FORM, "data is missing"),
        ("data=caf%E9&tokenizer", FORM, "not UTF-8"),
        ("data=a%00&tokenizer", FORM, "NUL"),
        (
            "data=Some+text",
            FORM,
            "data:1: not a CoNLL file: the line has no tabs; for running text, add",
        ),
        ("data=a&tokenizer=joint_with_parsing", FORM, "no option 'joint_with_parsing'"),
        ("data=a&output=matxin", FORM, "unknown output"),
        ("data=a&tokenizer&model=linear", FORM, "linear has no tokenizer"),
        ("data=%0A%09a&input=vertical", FORM, "data:2: no token"),
        ('{"data": "a"}', {"Content-Type": "application/json"}, "as a form"),
        ("a", {"Content-Type": "multipart/form-data; boundary=b"}, "malformed"),
    ],
)
def test_a_bad_request_gets_its_cause(address, body, headers, cause):
    status, answer = fetch(address, "/process", body, headers)
    assert status == 400 and cause in answer


@pytest.mark.parametrize(
    ("parameters", "batch"),
    [
        (ALL | {"tokenizer": "ranges"}, [STORY, "", "no end", " \n", "Two. Of them.", "\r"]),
        (ALL | {"tokenizer": "presegmented", "output": "plaintext"}, ["a\nb", "\nc\r", STORY]),
        (ALL, [STORY, GERMAN, MARKUP, STORY, "\ufeffa"]),
        ({"input": "horizontal", "parser": ""}, ["It is late", GERMAN, "So"]),
        ({"input": "horizontal", "parser": ""}, ["a b\n\nc", "", "d"]),
        ({"parser": ""}, [TREES, TREES.strip(), TREES.replace("\n", "\r\n")]),
        (
            {"parser": ""},
            [TREES.replace("\n", "\r"), f"\n{TREES}", f"# newdoc\n{TREES}" * 2, TREES],
        ),
        ({"parser": ""}, [TREES, "1\tHi\t_\t_\t_\t_\t0\troot\t0:root\t_", f"# a\n\n{TREES}"]),
        ({"parser": ""}, [TREES, "1\tbad", TREES]),
        ({"parser": ""}, [f"{TREES}# private\n", TREES]),
        ({"parser": ""}, [(INPUTS / "ordinary/plus-standard.conllup").read_text("utf-8"), TREES]),
    ],
)
def test_requests_that_share_a_batch_get_what_they_would_alone(models, parameters, batch):
    task = read_task(parameters, models)
    alone = [work.answer_alone(task, data) for data in batch]
    assert list(map(comparable, batches.answers(task, batch))) == list(map(comparable, alone))
    assert sum(isinstance(each, InputError) for each in alone) <= 1


def test_many_clients_each_get_their_own_result_while_others_stall(address):
    sent = [f"Client {number} is here." for number in range(60)]
    with begun(address, 100, b"data="), begun(address, 5 << 20), ThreadPoolExecutor(12) as pool:
        begun(address, 6, b"data=a").close()
        got = pool.map(lambda text: process(address, text, **ALL, output="plaintext"), sent)
        assert list(got) == sent


def test_an_oversized_request_is_refused_before_it_is_read(address):
    for more in ("", "Expect: 100-continue\r\n"):
        with begun(address, app.MAX_REQUEST_BYTES + 1, more=more) as client:
            assert client.recv(12) == b"HTTP/1.1 413"
    assert fetch(address, "/process", iter([b"a" * (1 << 20)] * 9), FORM)[0] == 413


def test_overload_gets_503_and_a_vanished_client_frees_its_share(models, monkeypatch):
    def stuck(*_):
        has_begun.set()
        may_end.wait(60)
        return ""

    has_begun, may_end, body = (
        threading.Event(),
        threading.Event(),
        b"tokenizer&data=" + b"a+" * 3000,
    )
    monkeypatch.setattr(app, "_MOST_LONG_CHARACTERS", 10_000)
    with running(app.server_app(models, 2)) as address:
        with monkeypatch.context() as patch:
            patch.setattr(work.Job, "render", stuck)
            client = begun(address, len(body), body)
            assert has_begun.wait(60)
        assert fetch(address, "/process", body)[0] == 503
        assert process(address, "Short.", tokenizer="", output="plaintext") == "Short."
        client.close()
        assert any(fetch(address, "/process", body)[0] == 200 for _ in range(50))
        may_end.set()


def test_sigterm_lets_a_running_request_finish(spawn):
    server, body = spawn("serve", "--port", 0), b"tokenizer&output=plaintext&data=Still+here."
    address = address_of(server)
    with begun(address, len(body), more="Expect: 100-continue\r\n") as client:
        assert client.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        fetch(address, "/models")
        server.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):
            for _ in range(5000):
                fetch(address, "/models")
        client.sendall(body)
        with closing(http.client.HTTPResponse(client)) as response:
            response.begin()
            assert json.load(response)["result"] == "Still here."
    assert (server.wait(60), server.stderr.read()) == (0, b"")


def test_a_port_in_use_is_reported(address, cli):
    result = cli("serve", "-m", LINEAR, "--port", urlsplit(address).port)
    assert result.exit_code == 1 and "already in use" in result.stderr


def test_the_printed_address_works_with_a_slash_added_as_udpipe_s_client_does(address):
    assert fetch(address, "//models") == fetch(address, "/models")
    body = "tokenizer&output=plaintext&data=Hi."
    assert fetch(address, "//process", body, FORM)[1]["result"] == "Hi."


@pytest.mark.parametrize("method", [b"GET", b"POST"])
def test_an_address_may_hold_raw_utf8_and_nothing_else(address, method):
    def get(data):
        with socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=60) as client:
            target = b"/process?tokenizer&output=plaintext&data=" + data
            client.sendall(method + b" " + target + b" HTTP/1.1\r\nHost: x\r\n\r\n")
            with closing(http.client.HTTPResponse(client)) as response:
                response.begin()
                return response.status, response.read().decode()

    status, body = get("voilà\xa0Привет+中%C3%A9".encode())
    assert (status, json.loads(body)["result"]) == (200, "voilà\xa0Привет 中é")
    assert get(b"caf\xe9") == (400, "the parameters are not UTF-8\n")


@pytest.fixture
def multilingual(languages):
    with running(app.server_app(Offer(), 2)) as address:
        yield address


def test_every_language_is_offered_and_found_by_any_of_its_codes(multilingual):
    listing = fetch(multilingual, "/models")[1]
    assert list(listing["models"]) == ["english-ewt", "german-gsd", "french-gsd"]
    assert listing["models"]["german-gsd"] == ["tokenizer", "tagger", "parser"]
    for name in ("de", "deu", "ger", "german", "de_gsd", "german-gsd-ud-2.15-241121"):
        assert fetch(multilingual, f"/process?data=&model={name}")[1]["model"] == "german-gsd"
    for name in ("spa", "de_hdt", "german-hdt"):
        assert "unknown model" in process(multilingual, "", model=name)[1]


def test_models_are_loaded_on_first_use_and_only_so_many_are_kept(languages, monkeypatch):
    def load(path):
        loaded.append(Path(path).stem)
        return real_load(path)

    loaded, real_load = [], Annotator.load
    monkeypatch.setattr(Annotator, "load", load)
    monkeypatch.setattr("nmst.web.server.models.MAX_LOADED", 2)
    with running(app.server_app(Offer(), 1)) as address:
        assert fetch(address, "/models")[0] == 200 and loaded == []
        for name in ("de", "fr", "de", "en", "de", "fr"):
            assert "root" in process(address, "a", model=name, **ALL)
    assert loaded == ["de", "fr", "english", "fr"]


@pytest.mark.parametrize(
    ("text", "model", "used", "advice"),
    [
        (STORY, None, "english-ewt", None),
        (GERMAN, None, "german-gsd", None),
        (f"{GERMAN}\n\n" * 60, None, "german-gsd", None),
        (GERMAN, "en", "english-ewt", "send model=german-gsd"),
        (SPANISH, None, "english-ewt", "run `nmst get es`, and start the server"),
        (MARKUP, None, "english-ewt", "send only its text"),
    ],
    ids=["English", "German", "long", "wrong model", "no model", "markup"],
)
def test_trees_and_warnings_are_those_of_the_command(multilingual, cli, text, model, used, advice):
    command = cli("parse", "--from", "text", *(["-m", model] if model else []), stdin=text)
    body = urlencode({"data": text, "model": model or "", **ALL})
    answer = fetch(multilingual, "/process", body, FORM)[1]
    assert (answer["result"], answer["model"]) == (command.stdout, used)
    causes = re.findall(r"<stdin>: ([^;]*);", command.stderr)
    assert re.findall(r"data: ([^;]*);", "\n".join(answer.get("warnings", []))) == causes
    assert len(causes) == (advice is not None)
    assert advice is None or advice in answer["warnings"][0]


def test_a_batch_in_several_languages_gives_each_its_model(languages):
    task = read_task(ALL, Offer())
    batch = [GERMAN, STORY, SPANISH, GERMAN]
    answers = batches.answers(task, batch)
    assert [answer.models[0].language for answer in answers] == ["de", "en", "en", "de"]
    assert list(map(comparable, answers)) == [comparable(work.answer_alone(task, d)) for d in batch]
