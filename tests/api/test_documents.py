"""`pipe`, its objects, and what takes them."""

import json
import pickle
from itertools import count, islice
from xml.etree import ElementTree

import conllu
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nmst
from nmst.api.phrases import noun_phrases
from tests.api.made_documents import SPANISH, document
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN

STORY = "The old ferry left at six.  We can't see it.\n"
PIECES = ["Dogs", "can't", "é", ".", "a@b.cd", "😀", " ", " ", "\n", "\r", "\t", "\ufeff", "\x85"]


@pytest.fixture(scope="module")
def parser():
    return nmst.load()


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=5),
    st.sampled_from(["text", "lines", "tokens"]),
)
def test_a_document_does_not_depend_on_its_neighbours(parser, texts, format):
    for text, doc in zip(texts, parser.pipe(texts, format=format), strict=True):
        assert doc.text == text
        assert doc.to_token_lists() == parser.parse(text, format=format)
        ranges = [
            token["misc"]["TokenRange"]
            for sentence in parser.parse(text, format=format, offsets=True)
            for token in sentence
            if token["misc"]
        ]
        spans = [f"{word.start}:{word.end}" for sentence in doc.sentences for word in sentence]
        assert list(dict.fromkeys(spans)) == ranges


def test_words(parser, cli):
    doc = parser(STORY)
    assert doc.to_conllu() == cli("parse", "--from", "text", stdin=STORY).stdout
    first, second = doc.sentences
    assert (first.text, second.text) == ("The old ferry left at six.", "We can't see it.")
    the, old, ferry, left = first.words[:4]
    assert (left.id, left.lemma, left.upos, left.xpos) == (4, "leave", "VERB", "VBD")
    assert (ferry.feats, ferry.feats["Tense"], ferry.deprel) == ({"Number": "Sing"}, None, "nsubj")
    assert first.root is left is ferry.head and left.head is None
    assert (ferry.children, ferry.subtree) == ([the, old], [the, old, ferry])
    assert left.subtree == first.words and the.children == []
    assert [(w.form, STORY[w.start : w.end]) for w in second.words[1:3]] == [
        ("ca", "can't"), ("n't", "can't"),
    ]  # fmt: skip
    assert (str(ferry), repr(ferry)) == ("ferry", "<Word 3 'ferry' NOUN nsubj>")
    assert repr(second) == '<Sentence "We can\'t see it.">'
    assert ferry.head_prob is None
    assert 0.9 < parser(STORY, confidence=True).sentences[0].words[0].head_prob <= 1


def test_pickles_hold_one_document_alone(parser):
    doc = next(parser.pipe([STORY] * 300))
    sentence = doc.sentences[0]
    assert doc._columns == parser(STORY)._columns
    for item in doc, sentence, sentence.root, sentence.noun_phrases[0]:
        data = pickle.dumps(item)
        assert {pickle.loads(data)} == {item} and len(data) < 3000
    assert pickle.loads(pickle.dumps(sentence.words[0])).head.form == "ferry"
    assert sentence.words[0] != sentence.words[1] and doc != parser("Other.")


@pytest.mark.parametrize("threads", [1, 2])
def test_pipe_is_lazy_and_keeps_the_order(parser, monkeypatch, threads):
    monkeypatch.setattr("nmst.pipeline.documents._FULL", 1000)
    numbers = count()
    docs = parser.pipe((f"Take {number}" for number in numbers), threads=threads)
    assert next(numbers) == 0
    taken = [doc.sentences[0].words[1].form for doc in islice(docs, 200)]
    assert taken == list(map(str, range(1, 201))) and next(numbers) < 400


def test_a_long_document_is_whole(parser):
    text = "\ufeff" + ("Dogs bark." + " " * 600) * 300
    _, doc, _ = parser.pipe(["Before", text, "After"], threads=2)
    assert doc.to_token_lists() == parser.parse(text)
    assert all(text[w.start : w.end] == w.form for sentence in doc.sentences for w in sentence)
    assert sum(map(len, doc.sentences)) == 900


@pytest.mark.parametrize("bad", [None, float("nan"), b"bytes", "half \ud83d"])
def test_the_texts_before_a_bad_one_are_not_lost(parser, bad):
    docs = parser.pipe(["Good.", bad], threads=2)
    assert next(docs).text == "Good."
    with pytest.raises(nmst.InputError, match="text 2 "):
        next(docs)


def test_what_is_no_list_of_texts_is_refused_at_once(parser):
    for texts in "One text", {"id": "A text"}, pd.DataFrame({"text": ["A text"]}):
        with pytest.raises(nmst.InputError, match="pipe takes"):
            parser.pipe(texts)
    with pytest.raises(nmst.InputError, match="use pipe"):
        parser(["A text"])


def test_noun_phrases(parser):
    (sentence,) = parser("We're selling John's very old family car to two men.").sentences
    phrases = sentence.noun_phrases
    assert [phrase.text for phrase in phrases] == ["We", "John's very old family car", "two men"]
    assert [phrase.root.form for phrase in phrases] == ["We", "car", "men"]
    (sentence,) = document(*SPANISH).sentences
    assert list(map(str, sentence.noun_phrases)) == ["yo", "él", "el perro negro"]
    # "magnam habet domum": the verb stands between the adjective and its noun.
    assert noun_phrases([2, -1, 1], ["amod", "root", "obj"], ["ADJ", "VERB", "NOUN"]) == [(2, 3)]
    assert noun_phrases([-1, 2, 0], ["root", "det", "obj"], [None] * 3) == [(1, 3)]


@pytest.mark.parametrize(
    ("text", "word", "phrase"),
    [
        ("He works for The Bank of England, and for us.", "Bank", "The Bank of England"),
        ("We met Angela Merkel and her husband.", "Angela", "Angela Merkel"),
        ("We met Angela Merkel and her husband.", "husband", "her husband"),
        ('They read "Hamlet".', "Hamlet", "Hamlet"),
        ("They sued the bank (BoE).", "bank", "the bank (BoE)"),
        ("She said that we can't swim.", "swim", "we can't swim"),
        ("We're late.", "We", "We"),
    ],
)
def test_a_words_phrase(parser, text, word, phrase):
    (found,) = [each for each in parser(text).sentences[0] if each.form == word]
    assert (found.phrase.text, found.phrase.root) == (phrase, found)


def test_a_phrase_may_have_a_gap():
    words = [
        ("A", "DET", 2, "det"), ("man", "NOUN", 3, "nsubj"), ("came", "VERB", 0, "root"),
        ("who", "PRON", 5, "nsubj"), ("sang", "VERB", 2, "acl:relcl"),
    ]  # fmt: skip
    (sentence,) = document("A man came who sang", [(w[0], *w) for w in words]).sentences
    _, man, came, who, sang = sentence.words
    assert (man.phrase.text, len(man.phrase), man.phrase.root) == ("A man who sang", 4, man)
    assert man.phrase != came.phrase and pickle.loads(pickle.dumps(man.phrase)) == man.phrase
    assert (who.ancestors, came.ancestors, who.deps) == ([sang, man, came], [], None)
    sentence.document._columns["deps"] = [
        "2:det",
        "3:nsubj|5:nsubj",
        "0:root",
        "2:ref",
        "2:acl:relcl",
    ]
    assert man.deps == [(came, "nsubj"), (sang, "nsubj")]
    assert (came.deps, sang.deps) == ([(None, "root")], [(man, "acl:relcl")])


def test_a_notebook_gets_trees_and_no_markup_from_the_text(parser):
    doc = parser("Say <script>alert(1)</script> & go.\n\nIt works.")
    page = ElementTree.fromstring(f"<p>{doc._repr_html_()}</p>")
    assert (
        len(page.findall(".//{*}svg")) == len(doc.sentences) and page.find(".//{*}script") is None
    )
    assert ">works<" in doc.sentences[-1]._repr_html_() and parser("")._repr_html_() is None


@pytest.mark.parametrize("confidence", [False, True])
def test_to_pandas_gives_the_table_of_the_command(parser, tmp_path, monkeypatch, confidence):
    monkeypatch.setattr("nmst.api.tables._DOCUMENTS_AT_ONCE", 2)
    texts, source = [STORY, "", "Dogs bark"], tmp_path / "in.jsonl"
    source.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    parser.parse_file(source, tmp_path / "out.parquet", confidence=confidence)
    frame = nmst.to_pandas(parser.pipe(texts, confidence=confidence))
    pd.testing.assert_frame_equal(frame, pd.read_parquet(tmp_path / "out.parquet"))


def test_to_pandas_takes_the_callers_ids(parser):
    docs = list(parser.pipe(["Dogs bark", "", "Hi"]))
    frame = nmst.to_pandas(docs, ids=pd.Index([10, 20, 30]))
    assert (list(frame.doc_id), list(frame.sent_id)) == ([10, 10, 30], ["10-1", "10-1", "30-1"])
    assert list(nmst.to_pandas([]).columns) == list(frame.columns)
    for ids in [1, 2], [1, 2, 3, 4]:
        with pytest.raises(ValueError, match="there are more"):
            nmst.to_pandas(docs, ids)


def test_evaluate_and_show_take_objects(parser, tmp_path, capsys):
    gold = conllu.parse(DEMO_TEST.read_text("utf-8"))
    docs = list(parser.pipe(sentence.metadata["text"] for sentence in gold))
    (path := tmp_path / "out.conllu").write_text("".join(d.to_conllu() for d in docs), "utf-8")
    assert nmst.evaluate(gold, iter(docs)) == nmst.evaluate(DEMO_TEST, path)
    assert nmst.evaluate(gold[0], gold[0])["LAS"] == nmst.evaluate(docs[0], docs[0])["LAS"] == 100
    gold[2][0]["head"] = 99
    with pytest.raises(nmst.InputError, match=r"<system>:3: HEAD 99 is outside"):
        nmst.evaluate(DEMO_TEST, gold)
    with pytest.raises(nmst.InputError, match="'Dogs' is neither"):
        nmst.evaluate(DEMO_TEST, [["Dogs", "bark"]])
    nmst.show(docs[0].to_token_lists())
    _, *expected = capsys.readouterr().out.splitlines()
    nmst.show(docs[0])
    assert capsys.readouterr().out.splitlines()[1:] == expected != []


def test_train_takes_objects(parser, tiny_model, tmp_path):
    train, dev = (conllu.parse(path.read_text("utf-8")) for path in (DEMO_TRAIN, DEMO_DEV))
    nmst.train(iter(train), tmp_path / "m", dev=dev, arch="edge-mlp", epochs=5, threads=1)
    paths = tmp_path / "m", tiny_model("edge-mlp")
    in_memory, from_files = (nmst.load(path).parse(dev, confidence=True) for path in paths)
    assert in_memory == from_files
    mixed = [DEMO_DEV, parser(STORY), dev[0]]
    nmst.train(mixed, tmp_path / "m", arch="edge-mlp", epochs=1, threads=1)
    files = nmst.load(tmp_path / "m")._models.first.bundle.record["files"]
    assert [file["sentences"] for file in files] == [len(dev), 3]
