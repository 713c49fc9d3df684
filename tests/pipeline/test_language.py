"""Each document goes to the model of its language."""

import json
import pickle
import time

import conllu
import pytest

import nmst
from nmst.bundles.record import write_with_record
from nmst.pipeline.models import ModelCache
from tests.paths import DEMO_TRAIN
from tests.pipeline.languages import TEXTS, install_languages

ENGLISH = [
    "lol idk tbh u gotta sudo apt-get install libfoo-dev n then modprobe iwlwifi, brb gonna reboot "
    "my thinkpad cuz xorg keeps segfaulting ugh thx anyway",
    "Phosphorylation of the cytoplasmic domain by tyrosine kinases recruits proteins, which "
    "activate downstream mitogenic cascades in epithelial and mesenchymal progenitor cells.",
    "apples bread butter milk eggs cheese onions rice pasta coffee tea sugar salt pepper chicken "
    "fish soap towels paper batteries",
    DEMO_TRAIN.read_text("utf-8").replace("\t", " "),
]

MIXED = ["fr", "en", "de", "fr", "de", "en", "fr"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("home")
    install_languages(folder, tiny_model)
    return folder


@pytest.fixture(autouse=True)
def _installed(home, monkeypatch):
    monkeypatch.setenv("NMST_HOME", str(home))


def json_lines(languages, **fields):
    lines = ({"id": f"d{i}", "text": TEXTS[code]} | fields for i, code in enumerate(languages))
    return [json.dumps(line) + "\n" for line in lines]


def languages_of(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line)["lang"] for line in result.stdout.splitlines()]


def without_lang(text):
    return "".join(line for line in text.splitlines(True) if not line.startswith("# lang = "))


@pytest.mark.parametrize("flags", [[], ["--confidence", "--kbest", 3], ["--to", "jsonl"]], ids=str)
def test_mixed_documents_get_what_their_own_model_gives_each_alone(cli, flags, monkeypatch):
    lines, parse = json_lines(MIXED), ["parse", "--from", "jsonl", *flags]
    alone = [
        cli(*parse, "-m", code, stdin=line).stdout for code, line in zip(MIXED, lines, strict=True)
    ]
    assert alone[0] != cli(*parse, "-m", "de", stdin=lines[0]).stdout
    mixed = cli(*parse, stdin="".join(lines))
    assert without_lang(mixed.stdout) == "".join(alone)
    assert mixed.stderr == "languages: fr 3 documents, de 2, en 2\n"
    monkeypatch.setattr("nmst.core.minibatches._BUDGET", 70_000)
    monkeypatch.setattr("nmst.pipeline.documents._FULL", 500)
    assert cli(*parse, "--threads", 2, stdin="".join(lines)).stdout == mixed.stdout


def test_sentences_of_another_model_than_the_first_are_marked(cli, tmp_path):
    for number, code in enumerate(["en", "fr", "de"]):
        (tmp_path / f"{number}.txt").write_text(TEXTS[code], "utf-8")

    def marks(*flags):
        sentences = conllu.parse(cli("parse", tmp_path, "--from", "text", *flags).stdout)
        return list(dict.fromkeys(sentence.metadata.get("lang") for sentence in sentences))

    assert marks() == [None, "fr", "de"]
    assert marks("-m", "fr", "-m", "de") == [None, "de"]
    assert marks("-m", "de") == [None]


@pytest.mark.parametrize("block_bytes", [90, 1 << 19])
def test_a_column_file_has_a_document_at_each_newdoc(cli, monkeypatch, block_bytes):
    documents = []
    for code in "de", "en", "fr":
        sentences = [["OK"], ["2"], *(part.split() for part in TEXTS[code].split(". "))]
        rows = [[f"{i}\t{w}" + "\t_" * 8 + "\n" for i, w in enumerate(s, 1)] for s in sentences]
        documents.append("# newdoc\n" + "".join("".join(row) + "\n" for row in rows))
    alone = [
        cli("parse", "-m", m, stdin=d).stdout
        for m, d in zip(["de", "en", "fr"], documents, strict=True)
    ]
    monkeypatch.setattr("nmst.pipeline.reader.BLOCK_BYTES", block_bytes)
    assert cli("parse", stdin="".join(documents)).stdout == "".join(alone)
    assert cli("parse", "--keep-arcs", stdin="".join(documents)).stdout == "".join(alone)
    assert languages_of(cli("parse", "--to", "jsonl", stdin="".join(documents))) == [
        "de",
        "en",
        "fr",
    ]


def test_a_short_pause_in_a_pipe_does_not_settle_the_language(spawn):
    process = spawn("parse", "--from", "text", "--to", "jsonl")
    process.stdin.write(b"Index\n\n")
    process.stdin.flush()
    time.sleep(0.3)
    output, _ = process.communicate(TEXTS["de"].encode())
    assert json.loads(output)["lang"] == "de"


@pytest.mark.parametrize("name", ["de", "de-AT", "deu", "German"])
def test_a_field_can_name_the_language(cli, name):
    parse = ["parse", "--from", "jsonl", "--to", "jsonl"]
    (line,) = json_lines(["fr"], tongue=name)
    named = cli(*parse, "--lang-field", "tongue", stdin=line)
    assert named.stdout == cli(*parse, "-m", "de", stdin=line).stdout
    lacking = cli(*parse, "--lang-field", "other", stdin=line)
    assert languages_of(lacking) == ["fr"] and "'other' is missing" in lacking.stderr


@pytest.mark.parametrize("flags", [[], ["--id-field", "lang"]], ids=str)
def test_the_inputs_own_lang_stays(cli, flags):
    (line,) = json_lines(["fr"], lang="x")
    result = cli("parse", "--from", "jsonl", "--to", "jsonl", *flags, stdin=line)
    assert languages_of(result) == ["x"] and result.stdout.count('"lang"') == 1


def test_documents_with_no_model_are_named_once_and_summed_up(cli):
    lines = "".join(json_lines(["en", "hy", "hy", "hy"]))
    result = cli("parse", "--from", "jsonl", "--to", "jsonl", stdin=lines)
    assert languages_of(result) == ["en", "hy", "hy", "hy"]
    assert result.stderr.splitlines() == [
        "warning: <stdin>:2: the document is in Armenian, which has no model, so it is parsed as "
        "English; run `nmst get hy`",
        "warning: 3 documents were found to be in no model's language: Armenian (hy) 3",
        "languages: hy 3 documents, en 1",
    ]


def test_one_model_parses_all_and_warns_of_another_language(cli):
    result = cli("parse", "--from", "text", "-m", "bundled", "--to", "jsonl", stdin=TEXTS["fr"])
    assert languages_of(result) == ["en"]
    (warning,) = result.stderr.splitlines()
    assert "is in French, but is parsed as English; use -m fr" in warning


def test_a_model_of_an_undetectable_language_goes_by_its_vocabulary(cli, tmp_path):
    write_with_record(nmst.load()._models.paths[0], tmp_path / "m", {"lang": "x", "language": "X"})
    parse = ["parse", "--from", "text", "-m", tmp_path / "m"]
    assert "does not look like X" in cli(*parse, stdin=TEXTS["de"]).stderr
    assert cli(*parse, stdin=TEXTS["en"]).stderr == ""


def test_a_chosen_model_that_cannot_do_the_task_is_named(cli, tiny_model, tmp_path):
    write_with_record(tiny_model("edge-mlp"), tmp_path / "m", {"lang": "de"})
    parse = ["parse", "--from", "tokens", "--retag", "-m", "bundled", "-m", tmp_path / "m"]
    assert cli(*parse, stdin=TEXTS["en"]).exit_code == 0
    assert "for German: edge-mlp models do not tag" in cli(*parse, stdin=TEXTS["de"]).stderr


def test_a_model_that_could_never_be_chosen_is_refused(cli):
    result = cli("parse", "-m", "fr", "-m", "fr")
    assert result.exit_code == 2 and "never be chosen" in result.stderr


@pytest.mark.parametrize("text", ENGLISH, ids=["chat", "jargon", "list", "table"])
def test_unusual_english_is_english(cli, text):
    result = cli("parse", "--from", "text", stdin=text.encode())
    assert (result.exit_code, result.stderr) == (0, "")


def test_python_chooses_too_and_a_pickle_takes_the_installed_models_along(monkeypatch, tmp_path):
    parser, texts = nmst.load(), [TEXTS[code] for code in MIXED]
    documents = list(parser.pipe(texts))
    assert [document.lang for document in documents] == MIXED
    assert documents == [parser(text) for text in texts]
    assert documents[0].to_token_lists() == parser.parse(texts[0])
    assert list(dict.fromkeys(nmst.to_pandas(documents)["lang"])) == ["fr", "en", "de"]
    pickled = pickle.dumps(parser)
    monkeypatch.setenv("NMST_HOME", str(tmp_path))
    assert list(pickle.loads(pickled).pipe(texts)) == documents


def test_a_cache_keeps_the_models_that_were_used_last(home):
    cache, (de, fr) = ModelCache(limit=1), sorted((home / "models").iterdir())
    first = cache.annotator(de)
    assert cache.annotator(de) is first
    cache.annotator(fr)
    assert cache.annotator(de) is not first
    growing = ModelCache(limit=1, grows=True)
    _, second, third = map(growing.annotator, [de, fr, de])
    assert (growing.annotator(fr), growing.annotator(de)) == (second, third)


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ('\ufeff<?xml version="1.0"?>\n<a>Dogs bark.</a>', True),
        ("\n<!DOCTYPE html><title>Dogs</title>", True),
        ("<doc>\n" + "<p>Dogs bark.</p>\n" * 4 + "</doc>", True),
        ("<b>Dogs</b> bark, and <i>cats</i> do not.", False),
        ("<h1>Dogs</h1>\n\n" + "They <b>bark</b> all day.\n" * 5, False),
    ],
)
def test_a_file_of_markup_gets_a_warning(cli, text, warns):
    assert (
        "is XML or HTML throughout" in cli("parse", "--from", "text", stdin=text).stderr
    ) == warns
