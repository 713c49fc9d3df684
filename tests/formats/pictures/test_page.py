"""The HTML page, in a real browser."""

import os
import random
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright

import nmst
from tests.columns import chain_sentence
from tests.formats.pictures.sentences import HOSTILE, random_heads, sentence, sure
from tests.paths import CLEAN, INPUTS

_OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
_BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON())"
# From the picture alone: the words under the two ends of each arc, or 0 for an end in the air.
_ARCS = """paths => paths.map(path => [0, path.getTotalLength()].map(length => {
    const {x, y} = path.getPointAtLength(length);
    const boxes = [...path.ownerSVGElement.querySelectorAll(".word rect")].map(r => r.getBBox());
    return 1 + boxes.findIndex(b => b.x <= x && x <= b.x + b.width
        && b.y - 12 <= y && y <= b.y + b.height + 12);
}))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.getenv("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """`opened(text, gold)` is the page. An error in it, or any request by it, fails the test."""
    page, faults = browser.new_page(offline=True), []
    url = (tmp_path / "page.html").as_uri()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == url or faults.append(request.url))

    def open_page(text, gold=None, name="input"):
        (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "gold").write_text(gold or "", "utf-8")
        nmst.show(tmp_path / name, tmp_path / "page.html", gold=gold and tmp_path / "gold")
        page.goto(url)
        return page

    yield open_page
    page.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def numbers(page):
    return [int(heading.split()[1]) for heading in texts(page, "h2")]


def arcs(page, selector=".arc"):
    return [tuple(arc) for arc in page.locator(f"{selector} .line").evaluate_all(_ARCS)]


@pytest.mark.parametrize("word", ["word", "מילה"])
def test_80_words_with_crossing_arcs_are_drawn_right_and_nothing_overlaps(opened, word):
    rng = random.Random(0)
    heads = random_heads(rng, 80)
    labels = rng.choices(["obj", "nsubj:pass", "compound:prt"], k=80)
    misc = sure(*rng.choices([0.5, 1], k=80))
    page = opened(sentence(heads, [word[: rng.randint(1, 4)] for _ in heads], labels, misc))
    assert arcs(page) == list(zip(heads, range(1, 81), strict=True))
    lefts = [box["left"] for box in page.locator(".word rect").evaluate_all(_BOXES)]
    assert lefts == sorted(lefts, reverse=word != "word")
    assert 0 < lefts[0] < page.viewport_size["width"]
    boxes = page.locator(".label text, .word").evaluate_all(_BOXES)
    assert len(boxes) == 160
    for a, b in combinations(boxes, 2):
        apart = (a["right"] <= b["left"], b["right"] <= a["left"])
        assert any(apart) or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_a_far_head_is_named_and_brackets_follow_the_sentence(opened):
    page = opened(sentence([0, *[1] * 11], ["שלום", "(", *"א" * 10]) + sentence([0, 1], "a("))
    assert texts(page, ".deprel")[10:12] == ["dep", "dep · head 1 שלום"]
    directions = "all => all.map(each => getComputedStyle(each).direction)"
    assert page.locator(".form", has_text="(").evaluate_all(directions) == ["rtl", "ltr"]


def test_users_text_stays_text(opened):
    comments = [f"sent_id = {HOSTILE[0]}", HOSTILE[1], f"{HOSTILE[2]} = x"]
    text = sentence([0, 1, 1, 1, 1, 1], HOSTILE, HOSTILE, HOSTILE, comments)
    page = opened(text, text, name="<img src=x>$script")
    assert texts(page, ".text span") == HOSTILE
    assert texts(page, "h1 bdi")[0].endswith("<img src=x>$script")
    page.locator(".text span").first.hover()
    assert HOSTILE[0] in page.inner_text("footer")
    page.fill("#search", "</script><img")
    assert texts(page, ".text .found") == HOSTILE[:1]
    assert page.locator("img, [onload]").count() == 0 and page.title() != "hacked"


def test_gold_marks_errors_and_draws_the_missed_arcs(opened):
    system = (INPUTS / "special" / "system-errors.conllu").read_text("utf-8")
    page = opened(system, CLEAN.read_text("utf-8"))
    assert texts(page, ".word.wrong .form") == ["her", ".", "The", "early", "rattled"]
    assert arcs(page, ".arc.gold") == [(2, 5), (1, 6)]
    assert texts(page, ".right") == ["nmod:poss", "det", "advmod"]
    assert page.inner_text("#summary") == "3 sentences · 17 words · 5 wrong"
    assert texts(page, "option") == ["File order", "Most errors first"]


def test_doubtful_arcs_stand_out_without_colour(opened):
    page = opened(sentence([0, 1, 1], misc=sure(1, 0.8, 0.42)))
    dashes = "all => all.map(each => getComputedStyle(each).strokeDasharray != 'none')"
    assert page.locator(".line").evaluate_all(dashes) == [False, False, True]
    assert texts(page, ".deprel") == ["root", "dep", "dep 42%"]


def test_2000_sentences_are_searched_and_sorted_whole_but_drawn_as_needed(opened):
    plain = sentence([0, 1, 1, 1])
    system, gold = [plain] * 2000, [plain] * 2000
    system[1499] = sentence([0, 1, 1, 1], misc=sure(1, 0.5, 0.5, 0.5))
    system[1699] = sentence([0, 1, 1, 1], misc=sure(1, 1, 1, 0.1))
    system[1799], system[1899] = sentence([0, 1, 1, 3]), sentence([0, 1, 2, 3])
    system[1999] = gold[1999] = sentence([0, 1], ["Cafe\u0301", "b"], ["root", "obl:tmod"])
    page = opened("".join(system), "".join(gold))
    drawn = len(numbers(page))
    assert 0 < drawn < 200
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.locator("article").nth(drawn).wait_for()
    assert numbers(page)[: drawn + 1] == list(range(1, drawn + 2))
    firsts = {"doubt": [1500, 1700, 1], "weakest": [1700, 1500, 1], "errors": [1900, 1800, 1]}
    for order, expected in firsts.items():
        page.select_option("#order", order)
        assert numbers(page)[:3] == expected
    for query, expected in {"CAFÉ": [2000], "label:obl b": [2000], "form:caf": []}.items():
        page.fill("#search", query)
        assert numbers(page) == expected
        assert page.inner_text("#summary").startswith(f"{len(expected)} of 2,000 sentences")


def test_alternatives_stay_with_their_sentence(opened):
    ranked = [([0, 1, 1], 1, 0.9), ([0, 1, 2], 2, 0.05), ([0, 1, 1], 1, 0.6), ([2, 0, 1], 2, 0.3)]
    page = opened(
        "".join(sentence(h, comments=[f"rank = {r}", f"tree_prob = {p}"]) for h, r, p in ranked)
    )
    page.select_option("#order", "doubt")
    assert numbers(page) == [2, 2, 1, 1]
    assert texts(page, ".word.changed .form") == ["w1", "w2", "w3"]


def test_a_chain_of_2000_words_scrolls_to_the_word_that_is_clicked(opened):
    page = opened(chain_sentence(2000))
    assert page.locator(".arc").count() == 2000
    page.locator(".text span").last.click()
    [box] = page.locator(".word").last.evaluate_all(_BOXES)
    assert 0 < box["left"] < box["right"] < page.viewport_size["width"]
    assert page.inner_text("footer").startswith("word 2000 w")
