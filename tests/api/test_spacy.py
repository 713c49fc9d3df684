import pickle
import shutil

import pytest
import spacy
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.matcher import DependencyMatcher
from spacy.tokens import Doc, DocBin

import nmst
from tests.api.made_documents import SPANISH, document

TEXT = " The old ferry carried cars.\n\nWe can't  see it. "
PIECES = ["Dogs", "can't", "gonna", ".", "😀", " ", " ", "\n", "\xa0", "\ufeff"]


@pytest.fixture(scope="module")
def nlp():
    """Found through the entry point: nothing here imports the component."""
    nlp = spacy.blank("en")
    nlp.add_pipe("nmst")
    return nlp


def test_the_component_fills_a_doc(nlp):
    doc = nlp(TEXT)
    assert [sentence.text for sentence in doc.sents] == [TEXT[:30], "We can't  see it."]
    assert [token.text for token in doc[8:13]] == ["We", "ca", "n't", " ", "see"]
    verb, cars = doc[4:6]
    assert (verb.lemma_, verb.pos_, verb.tag_, verb.dep_) == ("carry", "VERB", "VBD", "ROOT")
    assert (cars.head, cars.dep_, str(cars.morph)) == (verb, "obj", "Number=Plur")
    assert [chunk.text for chunk in doc.noun_chunks] == ["The old ferry", "cars", "We", "it"]
    assert [chunk.text for chunk in doc[2:9].noun_chunks] == ["cars", "We"]
    matcher = DependencyMatcher(nlp.vocab)
    head = {"RIGHT_ID": "verb", "RIGHT_ATTRS": {"POS": "VERB"}}
    below = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "object", "RIGHT_ATTRS": {"DEP": "obj"}}
    matcher.add("objects", [[head, below]])
    assert [words for _, words in matcher(doc)] == [[4, 5], [12, 13]]
    assert ">nsubj<" in spacy.displacy.render(doc, jupyter=False)
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert len(list(stored.noun_chunks)) == 4


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), max_size=4))
def test_the_text_and_the_sentences_are_ours(nlp, texts):
    parser = nlp.get_pipe("nmst")._parser
    pairs = list(nlp.pipe(zip(texts, texts, strict=True), as_tuples=True))
    assert [(doc.text, context) for doc, context in pairs] == list(zip(texts, texts, strict=True))
    for doc, text in pairs:
        found = [s.text.replace("\ufeff", " ").split() for s in doc.sents]
        ours = [s.text.replace("\ufeff", " ").split() for s in parser(text).sentences]
        assert list(filter(None, found)) == ours
        assert all(chunk.text.strip() for chunk in doc.noun_chunks)


def test_a_token_whose_words_are_no_slices_of_it_stays_whole():
    doc = document(*SPANISH).to_spacy()
    assert [(t.text, t.lemma_, t.pos_, t.dep_, t.head.i) for t in doc] == [
        ("Dámelo", "da yo él", "VERB", "ROOT", 0),
        ("al", "a el", "ADP", "case", 2),
        ("perro", "perro", "NOUN", "obl", 0),
        ("negro", "negro", "ADJ", "amod", 2),
    ]
    assert [chunk.text for chunk in doc.noun_chunks] == ["perro negro"]


def arcs(doc):
    return [(token.text, token.dep_, token.head.text) for token in doc]


def test_entities_and_spans_of_earlier_components_stay():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "ORG", "pattern": "Yahoo! Japan"}])
    nlp.add_pipe("span_ruler").add_patterns([{"label": "THING", "pattern": "e-mail"}])
    nlp.add_pipe("nmst")
    doc = nlp("I sent Yahoo! Japan an e-mail.  \nThey replied.")
    assert [(span.text, span.label_) for span in doc.ents] == [("Yahoo! Japan", "ORG")]
    assert [span.text for span in doc.spans["ruler"]] == ["e-mail"]
    assert [sentence.root.lemma_ for sentence in doc.sents] == ["send", "reply"]
    assert doc.ents[0].root.dep_ == "iobj"


def test_given_words_stay(nlp):
    words = ["I", "can't", "see", "New York", ".", "It", "rains", "."]
    doc = Doc(nlp.vocab, words)
    assert nlp(doc) is doc and [token.text for token in doc] == words
    assert arcs(doc)[:4] == [
        ("I", "nsubj", "see"), ("can't", "aux", "see"), ("see", "ROOT", "see"),
        ("New York", "obj", "see"),
    ]  # fmt: skip
    assert (doc[1].lemma_, doc[3].lemma_, len(list(doc.sents))) == ("can not", "New York", 2)


def test_given_words_stay_even_if_they_are_spacys_own(nlp):
    made = nlp.make_doc("Send an e-mail.")
    words, spaces = [t.text for t in made], [bool(t.whitespace_) for t in made]
    given, from_text = nlp.pipe([Doc(nlp.vocab, words, spaces), made.text])
    assert [token.text for token in given] == ["Send", "an", "e", "-", "mail", "."]
    assert [token.text for token in from_text] == ["Send", "an", "e-mail", "."]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.booleans()), min_size=1, max_size=10))
def test_given_sentences_stay(nlp, tokens):
    words, starts = map(list, zip(*tokens, strict=True))
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[True, *starts[1:]]))
    assert [(t.text, bool(t.is_sent_start)) for t in doc] == [(words[0], True), *tokens[1:]]
    assert all(token.dep_ and token.head in token.sent for token in doc)


def test_a_saved_pipeline_holds_its_model(nlp, tiny_model, tmp_path):
    model = shutil.copy(tiny_model("joint"), tmp_path / "own.nmst")
    own = spacy.blank("en")
    own.add_pipe("nmst", config={"model": str(model)})
    expected = arcs(own(TEXT))
    assert expected != arcs(nlp(TEXT))
    own.to_disk(tmp_path / "pipeline")
    data = own.to_bytes()
    model.unlink()
    restored = spacy.blank("en")
    restored.add_pipe("nmst")
    copies = (
        spacy.load(tmp_path / "pipeline"),
        restored.from_bytes(data),
        pickle.loads(srsly.pickle_dumps(own)),
    )
    assert [arcs(copy(TEXT)) for copy in copies] == [expected] * 3


def test_the_pipelines_language_picks_the_model(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("NMST_HOME", str(tmp_path))
    nlp = spacy.blank("am")
    nlp.add_pipe("nmst")
    with pytest.raises(nmst.InputError, match="run `nmst get am`"):
        nlp("Dogs bark.")
    monkeypatch.setattr("nmst.bundles.names.language_models", lambda: {"no": tiny_model("joint")})
    nlp = spacy.blank("nb")
    assert nlp.add_pipe("nmst").to_bytes() == tiny_model("joint").read_bytes()
