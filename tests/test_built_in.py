"""The models in the package, and the recipe that makes them."""

import lzma
import sys

import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.bundles.names import built_in, language_models, model_path
from recipes import languages
from tests.encoders.tiny import FOLDER as ENCODERS
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN

# A sentence, its root and its subject. Model-labelled.
SENTENCES = {
    "en": ("The boat has already left the harbour.", "left", "boat"),
    "de": ("Das Boot hat den Hafen schon verlassen.", "verlassen", "Boot"),
    "fr": ("Le bateau a déjà quitté le port.", "quitté", "bateau"),
    "es": ("El barco ya ha salido del puerto.", "salido", "barco"),
    "pt": ("O barco já saiu do porto e não voltou.", "saiu", "barco"),
    "it": ("La barca ha già lasciato il porto.", "lasciato", "barca"),
    "ru": ("Эта лодка уже покинула наш порт.", "покинула", "лодка"),
    "zh": ("政府已经批准了这个计划。", "批准", "政府"),
    "ja": ("船はすでに港を出た。", "出", "船"),
    "nl": ("De boot heeft de haven al verlaten.", "verlaten", "boot"),
    "pl": ("Ten statek już opuścił nasz port.", "opuścił", "statek"),
    "tr": ("Çocuk dün yeni bir kitap okudu.", "okudu", "Çocuk"),
    "ko": ("배가 이미 항구를 떠났다.", "떠났다", "배가"),
    "id": ("Kapal itu sudah meninggalkan pelabuhan.", "meninggalkan", "Kapal"),
    "uk": ("Цей човен уже залишив нашу гавань.", "залишив", "човен"),
    "cs": ("Naše loď už opustila přístav.", "opustila", "loď"),
    "sv": ("Båten har redan lämnat hamnen.", "lämnat", "Båten"),
    "fi": ("Vene on jo lähtenyt satamasta.", "lähtenyt", "Vene"),
    "da": ("Båden har allerede forladt havnen, uden os.", "forladt", "Båden"),
    "no": ("Båten har allerede forlatt havna, uten oss.", "forlatt", "Båten"),
    "ro": ("Barca a părăsit deja portul.", "părăsit", "Barca"),
    "fa": ("پدر نامه را نوشت.", "نوشت", "پدر"),
    "he": ("דני כתב מכתב ארוך.", "כתב", "דני"),
    "el": ("Το πλοίο έφυγε από το λιμάνι.", "έφυγε", "πλοίο"),
    "sk": ("Naša loď už opustila prístav.", "opustila", "loď"),
    "sl": ("Ladja je že zapustila pristanišče.", "zapustila", "Ladja"),
    "hr": ("Vlada je prošlog tjedna prihvatila prijedlog.", "prihvatila", "Vlada"),
    "sr": ("Vlada je prošle nedelje usvojila predlog.", "usvojila", "Vlada"),
    "lt": ("Laivas jau paliko uostą.", "paliko", "Laivas"),
    "lv": ("Kuģis jau atstāja ostu.", "atstāja", "Kuģis"),
    "th": ("เรือออกจากท่าแล้ว", "ออก", "เรือ"),
}


@pytest.mark.parametrize("code", built_in())
def test_each_language_parses_a_plain_sentence_and_gives_credit(code):
    text, root, subject = SENTENCES[code]
    (sentence,) = nmst.load(code)(text).sentences
    assert sentence.root.form == root
    assert [word.form for word in sentence.words if word.deprel == "nsubj"] == [subject]
    record = Bundle.load(code).record
    assert record["licence"] == "CC BY-SA 4.0"
    assert "github.com/UniversalDependencies" in record["credit"]


def test_the_english_model_stays_above_a_floor_of_accuracy(tmp_path):
    """It has never learned from the demo treebank."""
    gold, parsed = tmp_path / "gold.conllu", tmp_path / "parsed.conllu"
    gold.write_bytes(b"".join(path.read_bytes() for path in (DEMO_TRAIN, DEMO_DEV, DEMO_TEST)))
    nmst.load("en").parse_file(gold, parsed, retag=True)
    scores = nmst.evaluate(gold, parsed)
    assert min(scores[name] for name in ("LAS", "UPOS", "Lemmas")) > 97


def test_an_installed_model_replaces_the_built_in_one(tmp_path, monkeypatch):
    monkeypatch.setenv("NMST_HOME", str(tmp_path))
    monkeypatch.setattr("nmst.bundles.names.BUNDLED_MODEL", str(tmp_path / "english.nmst"))
    (tmp_path / "models").mkdir()
    for name in ("english", "fr", "de", "models/fr", "models/fi_ftb"):
        (tmp_path / f"{name}.nmst").touch()
    found = {
        code: path.relative_to(tmp_path).as_posix() for code, path in language_models().items()
    }
    assert found == {
        "en": "english.nmst", "de": "de.nmst", "fr": "models/fr.nmst", "fi": "models/fi_ftb.nmst",
    }  # fmt: skip
    assert model_path("German") == tmp_path / "de.nmst"


def test_the_recipe_builds_a_model_and_skips_what_is_done(tmp_path, monkeypatch):
    treebank, texts = tmp_path / "world/de_gsd", tmp_path / "texts"
    for folder in treebank, texts:
        folder.mkdir(parents=True)
    for split, path in ("train", DEMO_TRAIN), ("dev", DEMO_DEV):
        (treebank / f"{split}.conllu.xz").write_bytes(lzma.compress(path.read_bytes()))
    (treebank / "README.md").write_text("Contributors: Muster, Erika")
    (treebank.parent / "README.md").write_text("| `de_gsd` | German | UD_German-GSD | r2.16 |")
    (texts / "de.txt.xz").write_bytes(lzma.compress(b"The zebra sleeps.\nWe read books.\n" * 20))
    (texts / "README.md").write_text(
        "| news | a/b | News | CC0 | Reporters |\n| law | c/d | Statutes | CC0 | Judges |\n"
        "| de | 100 | 40 | news 100% |"
    )
    monkeypatch.setattr(languages, "TREEBANKS", ["de_gsd"])
    monkeypatch.setattr(languages, "DEFAULT_ENCODER", str(ENCODERS / "roberta"))
    monkeypatch.setattr(languages, "_STUDENT_EPOCHS", 0.02)
    places = {"world": treebank.parent, "texts": texts, "work": tmp_path / "w", "output": tmp_path}
    monkeypatch.setattr(sys, "argv", ["", "de", *(f"--{k}={v}" for k, v in places.items())])
    languages.main()
    first, bundle = (tmp_path / "de.nmst").read_bytes(), Bundle.load(tmp_path / "de.nmst")
    assert (bundle.record["lang"], bundle.record["silver"]["sentences"]) == ("de", 40)
    credit = bundle.record["credit"]
    assert ["Muster, Erika" in credit, "Reporters" in credit, "Judges" in credit] == [1, 1, 0]

    monkeypatch.setattr("nmst.training.loop.Trainer.run", None)
    languages.main()
    assert (tmp_path / "de.nmst").read_bytes() == first
