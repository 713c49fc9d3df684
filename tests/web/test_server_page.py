"""The page of `nmst serve`, in a real browser."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from nmst.formats.conll.reader import read_bytes
from nmst.formats.pictures.records import WORD_FIELDS, record
from nmst.formats.pictures.trees import to_trees
from nmst.web.server.app import server_app
from nmst.web.server.models import Offer
from tests.browser import BOXES, browser, chosen_word_in_view, downloaded, page, texts  # noqa: F401
from tests.formats.pictures.sentences import HOSTILE, sentence
from tests.paths import INPUTS
from tests.web.hosts import GERMAN, languages, running  # noqa: F401

LINEAR = str(INPUTS.parent / "released" / "1" / "linear.nmst")
KITE = "Mira saw the kite."
SLOW = {"timeout": 120_000}  # a first parse may compile kernels


@pytest.fixture(scope="module")
def address():
    with running(server_app(Offer(["bundled", LINEAR]), 1)) as address:
        yield address


def parse(page, text):
    page.fill("#text", text)
    page.keyboard.press("Control+Enter")
    settle(page)


def settle(page):
    expect(page.locator("#summary")).not_to_have_text("Parsing…", **SLOW)


def test_the_page_shows_trees_a_table_and_conllu(address, page, cli):
    text = f"{KITE}\n\n{HOSTILE[0]}"
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(address)
    parse(page, text)
    assert texts(page, "#model option") == ["english-ewt", "linear"]
    assert texts(page, ".deprel")[:5] == ["nsubj", "root", "det", "obj", "punct"]
    page.click("#view-table")
    assert texts(page, "td")[:7] == ["1", "Mira", "Mira", "PROPN", "NNP", "2 saw", "nsubj"]
    expected = cli("parse", "--from", "text", stdin=text).stdout
    assert downloaded(page, "#download").decode() == expected
    page.click("#view-conllu")
    assert page.text_content("#conllu") == expected and page.locator("img").count() == 0
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == expected


def test_the_language_is_detected_and_a_wrong_model_is_warned_of(languages, page):
    with running(server_app(Offer(), 1)) as address:
        page.goto(address)
        parse(page, GERMAN)
        assert texts(page, "#model option:checked") == ["Detect"]
        assert page.inner_text("#used-model") == "Parsed with german-gsd"
        assert texts(page, "#warnings p") == []
        page.select_option("#model", "english-ewt")
        settle(page)
        assert page.inner_text("#used-model") == "Parsed with english-ewt"
        [warning] = texts(page, "#warnings p")
        assert "in German" in warning and warning.endswith("german-gsd in the menu of models.")


def test_a_model_with_no_tokenizer_changes_the_input_only_while_it_is_chosen(address, page):
    page.goto(address)
    page.select_option("#model", "linear")
    assert page.input_value("#input") == "horizontal"
    page.select_option("#model", "english-ewt")
    assert page.input_value("#input") == "generic_tokenizer"


def test_a_reload_keeps_the_text_and_the_model(address, page):
    page.goto(address)
    page.select_option("#model", "linear")
    page.fill("#text", "Dogs bark")
    page.reload()
    expect(page.locator("#used-model")).to_have_text("Parsed with linear", **SLOW)
    assert (page.input_value("#text"), page.input_value("#model")) == ("Dogs bark", "linear")


def test_a_refusal_or_a_timeout_keeps_the_last_result(address, page):
    page.clock.install()
    page.goto(address)
    parse(page, KITE)
    page.select_option("#input", "conllu")
    expect(page.locator("#summary.wrong")).to_contain_text("choose “Running text”", **SLOW)
    assert page.locator(".word").count() == 5
    held = []
    page.route("**/trees", lambda route: held.append(route))
    with page.expect_request("**/trees"):
        page.click("#parse")
    page.clock.fast_forward(30_000)
    expect(page.locator("#summary.wrong")).to_contain_text("did not answer within 30 seconds")
    assert page.locator(".word").count() == 5
    for route in held:
        route.abort()


def test_the_models_are_asked_for_again_after_a_restart(page):
    with running(server_app(Offer([LINEAR]), 1)) as address:
        page.goto(address)
        page.select_option("#model", "linear")
        parse(page, "Dogs bark")
    parse(page, KITE)
    assert "does not answer" in page.inner_text("#summary.wrong")
    assert texts(page, ".form") == ["Dogs", "bark"]
    with running(server_app(Offer(["bundled"]), 1), urlsplit(address).port):
        expect(page.locator("#model option")).to_have_text(["english-ewt"], **SLOW)
        parse(page, KITE)
        assert texts(page, "#warnings p") == ["The server no longer has the model linear."]
        assert page.locator(".word").count() == 5


def test_slash_searches_and_the_match_is_in_view_in_a_narrow_window(address, page):
    page.set_viewport_size({"width": 360, "height": 600})
    page.goto(address)
    parse(page, f"{KITE} " * 5 + "At the very end of the long day, Mira saw the moon.")
    page.focus("#parse")
    page.keyboard.press("/")
    page.keyboard.type("form:moon\n")
    assert chosen_word_in_view(page) == "moon"


def test_a_huge_table_is_drawn_as_needed_and_a_long_token_widens_nothing(address, page):
    conllu = sentence([0, 1], ["x" * 3000, "short"]) + sentence([0, *[1] * 19])
    first, other = map(record, to_trees([read_bytes(conllu.encode())]))
    answer = {"result": conllu, "models": ["m"], "warnings": [], "fields": WORD_FIELDS}
    answer["trees"] = [first, *[other] * 2000]
    page.route("**/trees", lambda route: route.fulfill(json=answer))
    page.goto(address)
    parse(page, "any")
    page.click("#view-table")
    assert "40,002 words" in page.inner_text("#summary")
    drawn = page.locator("tbody tr").count()
    assert drawn < 2000
    cells = page.locator("tbody tr").first.locator("td").evaluate_all(BOXES)
    assert all(box["right"] < page.viewport_size["width"] and box["height"] < 100 for box in cells)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.locator("tbody tr").nth(drawn).wait_for()
