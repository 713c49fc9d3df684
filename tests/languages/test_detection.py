import random
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest

from nmst.languages import detection, ngrams
from nmst.languages.codes import language_name
from nmst.languages.detection import SAMPLE_CHARACTERS, detect_languages

SENTENCES = {
    "en": "The boat had already left when we got to the harbour.",
    "de": "Das Boot ist schon abgefahren.",
    "fr": "Le bateau était déjà parti quand nous sommes arrivés.",
    "es": "El barco ya había salido cuando llegamos al puerto.",
    "pt": "O barco já tinha saído quando chegámos ao porto.",
    "da": "Båden var allerede sejlet, da vi nåede ned til havnen.",
    "sv": "Båten hade redan gått när vi kom till hamnen.",
    "tr": "İstanbul'a vardığımızda gemi çoktan kalkmıştı.",
    "ru": "Когда мы пришли, лодка уже ушла.",
    "uk": "Коли ми прийшли, човен уже відплив.",
    "zh": "我们到的时候，船已经开走了。",
    "ja": "港に着いたとき、船はもう出ていました。",
    "ko": "배는 이미 떠났습니다.",
    "th": "เรือออกไปแล้วเมื่อเรามาถึง",
}
CANDIDATES = list(SENTENCES)
FINNISH = "Vene oli jo lähtenyt, kun saavuimme satamaan."
SWAHILI = (
    "Tulipofika bandarini, mashua ilikuwa imeshaondoka. Watoto walikuwa wamechoka sana, kwa hiyo "
    "tuliamua kulala katika kijiji kidogo karibu na bahari. Asubuhi iliyofuata tulinunua samaki."
)


def test_each_sentence_gets_its_language():
    assert detect_languages(list(SENTENCES.values()), CANDIDATES) == CANDIDATES


@pytest.mark.parametrize(
    "retype", [str.upper, str.lower, lambda text: unicodedata.normalize("NFD", text)]
)
def test_case_and_normal_form_do_not_matter(retype):
    assert detect_languages(list(map(retype, SENTENCES.values())), CANDIDATES) == CANDIDATES


@pytest.mark.parametrize("fallback", ["en", "de", "say", ""])
def test_text_without_language_gets_the_fallback(fallback):
    texts = ["", " ", "12:30, 4.5%", "https://exemple.fr/le-bateau-est-parti", "α = 1", "\ud800"]
    assert detect_languages(texts, [fallback, "fr", "el"]) == [fallback] * len(texts)


def test_names_and_loans_leave_english_english():
    texts = ["Hi.", "Los Angeles", "We had crème brûlée in München.", "The word 東京 means Tokyo."]
    assert detect_languages(texts, CANDIDATES) == ["en"] * len(texts)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (FINNISH, "Finnish"),
        ("নৌকাটি ইতিমধ্যে চলে গেছে।", "Bengali"),
        ("Када смо стигли у луку, чамац је већ био отишао.", "Serbian in Cyrillic"),
        (SWAHILI, "an unknown language"),
    ],
)
def test_a_language_without_a_model_is_named(text, name):
    assert language_name(*detect_languages([text], CANDIDATES)) == name


def test_a_fallback_that_the_detector_lacks_takes_unknown_languages():
    assert detection.can_detect("fr") and not detection.can_detect("sw")
    assert detect_languages([SWAHILI, SENTENCES["fr"]], ["sw", "fr"]) == ["sw", "fr"]


def test_only_the_start_of_a_text_is_read():
    start = (SENTENCES["de"] * 200)[:SAMPLE_CHARACTERS]
    assert detect_languages([start + SENTENCES["fr"] * 1000], CANDIDATES) == ["de"]


def test_a_text_gets_the_same_language_in_any_batch():
    rng = random.Random(0)
    words = " ".join(SENTENCES.values()).split()
    texts = [" ".join(rng.choices(words, k=rng.randrange(4))) for _ in range(600)]
    alone = [detect_languages([text], CANDIDATES)[0] for text in texts]
    assert detect_languages(texts, CANDIDATES) == alone
    assert detect_languages([], CANDIDATES) == []


def plain_hashes(word):
    padded = f" {word[: ngrams.LONGEST_WORD]} "
    sizes = range(1, ngrams.LONGEST_NGRAM + 1)
    pieces = [padded[i : i + size] for size in sizes for i in range(len(padded) - size + 1)]
    pieces = [piece for piece in pieces if piece != " "]
    for piece in pieces + [padded] * (len(padded) > ngrams.LONGEST_NGRAM):
        value = 0
        for character in piece:
            value = ((value ^ value >> 32) + ord(character)) * 0x9E3779B97F4A7C15 % 2**64
        yield value


@pytest.mark.parametrize("word", ["a", "of", "été", "harbour", "rind" * 9])
def test_the_kernel_matches_plain_python(word):
    weights = detection._load()[1]
    buckets = [value >> (64 - detection.BUCKET_BITS) for value in plain_hashes(word)]
    sums = weights[buckets].sum(axis=0) / detection.STEPS_PER_NAT
    loss = (sums.max() - sums) / len(buckets) ** detection._LENGTH_DAMPING
    scores, _ = detection._scores([word], weights)
    np.testing.assert_allclose(scores[0], -loss / (1 + loss / detection._MOST_LOSS), rtol=1e-5)


def test_a_text_scores_the_sum_of_its_words_whatever_the_cache_holds():
    rng, weights = random.Random(0), detection._load()[1]
    words = ["".join(rng.choices("abcdé", k=rng.randint(1, 5))) for _ in range(900)]
    alone = [detection._scores([word], weights)[0][0] for word in words]
    together, counts = detection._scores([" ".join(words[:600]), " ".join(words[600:])], weights)
    assert counts.tolist() == [600, 300]
    np.testing.assert_allclose(together, [sum(alone[:600]), sum(alone[600:])], rtol=1e-4)


def test_code_is_left_out_as_a_regular_expression_would():
    code = re.compile(r"(?<![!-~])[!-~]*?(?:[@#_\\=<>]|://|[A-Za-z]\.[a-z]{2})[!-~]*")
    rng, pieces = random.Random(0), [*"aabbcXé ж  ..:/@_<\\-1\n", "://"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(25))) for _ in range(2000)]
    words = ngrams.split_words(texts)
    joined = "".join(map(chr, words.characters))
    found = [joined[start:end] for start, end in zip(words.starts, words.ends, strict=True)]
    for text, (first, stop) in zip(texts, pairwise(words.text_starts), strict=True):
        assert found[first:stop] == re.findall("[abcxéж]+", code.sub(" ", text).lower()), text
