"""docs/api.rst has every public name, with its true signature."""

import inspect
import re

import nmst
from tests.api.made_documents import SPANISH, document
from tests.paths import ROOT

PAGE = (ROOT / "docs" / "api.rst").read_text("utf-8")
SECTIONS = {text.split()[0]: text for text in re.split(r"\n(?=.+\n-+\n)", PAGE)}
CLASSES = (nmst.Parser, nmst.Document, nmst.Sentence, nmst.Phrase, nmst.Word)


def signature(function):
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("'", '"')


def test_the_signatures_are_true():
    functions = {f"nmst.{name}": getattr(nmst, name) for name in nmst.__all__}
    for kind in CLASSES:
        for name in dir(kind):
            if not name.startswith("_") or name == "__call__":
                functions[f"{kind.__name__}.{name}"] = getattr(kind, name)
    true = {name: signature(f) for name, f in functions.items() if inspect.isfunction(f)}
    shown = re.findall(r"^    (\w+\.\w+)(\(.*?\))$", PAGE, re.MULTILINE | re.DOTALL)
    assert {name: " ".join(text.split()) for name, text in shown} == true


def test_the_tables_list_each_objects_attributes():
    doc = document(*SPANISH)
    (sentence,) = doc.sentences
    for item in doc, sentence, sentence.root.phrase, sentence.root:
        public = [name for name in dir(item) if not name.startswith("_")]
        table = re.split(r"^=[= ]+$", SECTIONS[type(item).__name__], flags=re.MULTILINE)
        width = len(re.search(r"^=+", SECTIONS[type(item).__name__], re.MULTILINE)[0])
        listed = [
            n for line in table[1].split("\n") for n in re.findall(r"``(\w+)``", line[:width])
        ]
        assert sorted(listed) == [n for n in public if not inspect.ismethod(getattr(item, n))]


def test_every_class_has_a_section():
    assert all(name in SECTIONS for name in nmst.__all__ if inspect.isclass(getattr(nmst, name)))
