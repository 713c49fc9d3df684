import pytest

from nmst.languages import catalogue
from nmst.languages.codes import language_code, language_name


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("fr", ["fr", "FR", "fr-CA", "fr_FR", "fra", "fre", "French", " french ", "fra_Latn"]),
        ("de", ["deu", "ger", "de-CH-1996"]),
        ("no", ["nb", "nn", "nob", "nor", "nb-NO", "Norwegian Bokmål"]),
        ("zh", ["zh-Hant-TW", "cmn", "chi"]),
        ("he", ["iw"]),
        ("grc", ["Ancient Greek", "ancient_greek"]),
        ("fro", ["Old French"]),
        ("sw", ["swa", "Swahili"]),
        (None, ["", "_", "xx", "und", "Klingon", "Old Norse", "no idea", "in English"]),
    ],
)
def test_names_give_the_code(code, names):
    assert [language_code(name) for name in names] == [code] * len(names)


def test_the_catalogue_and_the_codes_agree():
    for entry in catalogue.entries():
        assert language_code(entry.code) == language_code(entry.language) == entry.code
        assert language_name(entry.code) == entry.language


def test_an_unlisted_code_is_its_own_name():
    assert language_name("xx") == "xx"
