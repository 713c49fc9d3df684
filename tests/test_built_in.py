"""The models in the package, and the recipe that makes them."""

import lzma
import sys

import pytest

import nmst
from nmst.bundles.bundle import Bundle
from nmst.bundles.names import built_in, language_models, model_path
from nmst.core.type_counts import TypeCounts
from nmst.decoding.labels import Labels
from nmst.decoding.rules import TreeRules
from nmst.formats.conll.reader import read_bytes
from recipes import languages
from recipes.common_rules import CommonRules
from recipes.gold import conformed, read_whole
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
    "fa": ("او نامه را نوشت.", "نوشت", "او"),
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


def world_and_texts(folder, treebanks):
    """Each of these treebanks is the demo one."""
    world, texts = folder / "world", folder / "texts"
    texts.mkdir()
    sources = ["| news | a/b | News | CC0 | Reporters |", "| law | c/d | Statutes | CC0 | Judges |"]
    for name in treebanks:
        (world / name).mkdir(parents=True)
        for split, path in ("train", DEMO_TRAIN), ("dev", DEMO_DEV):
            (world / name / f"{split}.conllu.xz").write_bytes(lzma.compress(path.read_bytes()))
        (world / name / "README.md").write_text("Contributors: Muster, Erika")
        text = b"The zebra sleeps.\nWe read books.\n" * 20
        (texts / f"{name[:2]}.txt.xz").write_bytes(lzma.compress(text))
        sources.append(f"| {name[:2]} | 100 | 40 | news 100% |")
    (world / "README.md").write_text("\n".join(f"| `{n}` | L | UD | r2.16 |" for n in treebanks))
    (texts / "README.md").write_text("\n".join(sources))
    return world, texts


def test_the_recipe_builds_a_model_and_skips_what_is_done(tmp_path, monkeypatch):
    rows = {"de": languages.Row("de_gsd", 5000), "nl": languages.Row("nl_alpino", 5000, "de")}
    world, texts = world_and_texts(tmp_path, [row.treebank for row in rows.values()])
    monkeypatch.setattr(languages, "LANGUAGES", rows)
    monkeypatch.setattr(languages, "DEFAULT_ENCODER", str(ENCODERS / "roberta"))
    monkeypatch.setitem(languages._STUDENT, "epochs", 1)
    places = {"world": world, "texts": texts, "work": tmp_path / "w", "output": tmp_path}
    monkeypatch.setattr(sys, "argv", ["", *(f"--{k}={v}" for k, v in places.items())])
    languages.main()
    first, bundle = (tmp_path / "nl.nmst").read_bytes(), Bundle.load(tmp_path / "nl.nmst")
    assert (bundle.record["lang"], bundle.record["silver"]["sentences"]) == ("nl", 40)
    credit = bundle.record["credit"]
    assert ["Muster, Erika" in credit, "Reporters" in credit, "Judges" in credit] == [1, 1, 0]
    assert "nmst info de" in credit

    monkeypatch.setattr("nmst.training.loop.Trainer.run", None)
    languages.main()
    assert (tmp_path / "nl.nmst").read_bytes() == first


def test_an_older_release_gains_lexical_features_and_loses_misleading_labels(tmp_path):
    def sentences(name, words, times):
        lines = (
            f"{i}\t{form}\t{form}\t{upos}\t_\t{feats}\t{i - 1}\t{label}\t_\t_\n"
            for i, (form, upos, feats, label) in enumerate(map(str.split, words), 1)
        )
        (tmp_path / name).write_text(("".join(lines) + "\n") * times)
        return read_whole(tmp_path / name)

    new = ["he PRON Case=Nom|PronType=Prs root", "ran VERB _ acl:relcl", "on ADV _ advmod"]
    old = ["he PRON Case=Acc root", "ran VERB _ acl", "on ADV _ advmod", "it PRON _ iobj"]
    result = conformed(sentences("old.conllu", old, 1), sentences("new.conllu", new, 2))
    assert result.column("feats").to_list() == ["Case=Acc|PronType=Prs", "_", "_", "_"]
    assert result.column("deprel").to_list() == ["root", "_", "advmod", "_"]


def test_a_small_treebank_takes_the_common_rules_that_it_does_not_break():
    def trees(words, times):
        lines = (
            f"{i}\tw\t_\t{upos}\t_\t_\t{head}\t{label}\t_\t_\n"
            for i, (upos, head, label) in enumerate(map(str.split, words), 1)
        )
        return read_bytes((("".join(lines) + "\n") * times).encode())

    common = CommonRules(
        [trees(["NOUN 3 nsubj", "AUX 3 aux", "VERB 0 root", "NOUN 3 obj"], times=500)]
    )
    small = trees(["AUX 2 aux:pass", "VERB 0 root", "NOUN 2 nsubj", "NOUN 2 nsubj"], times=1)
    labels = Labels.empty().extended(TypeCounts.of([small]))
    own = TreeRules.learn([small], labels)
    rules = common.added_to(own, labels, small)
    aux, _, subject, _ = labels.gold(small)["label"]
    noun = rules.tag_rows(small)[1][2]
    assert not own.shapes.under[aux, subject] and rules.shapes.under[aux, subject]
    assert not own.by_tag[noun, aux] and rules.by_tag[noun, aux]
    assert rules.shapes.beside[aux, aux] and not rules.shapes.beside[subject, subject]


def test_an_older_release_takes_the_newer_spelling_of_a_lemma():
    def sentences(*words):
        lines = (f"1\t{form}\t{lemma}\tVERB\t_\t_\t0\troot\t_\t_\n\n" for form, lemma in words)
        return read_bytes("".join(lines).encode())

    old = sentences(("did", "doe"), ("does", "doe"), ("ran", "run"))
    result = conformed(old, sentences(("did", "do")))
    assert result.column("lemma").to_list() == ["do", "do", "run"]
