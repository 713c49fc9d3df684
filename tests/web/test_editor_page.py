"""The editor over HTTP, and in a real browser."""

import json
import signal

import pytest
from playwright.sync_api import expect

from nmst.web.editor.app import editor_app
from nmst.web.editor.session import Session
from tests.browser import browser, downloaded, page, texts  # noqa: F401
from tests.formats.pictures.sentences import HOSTILE, sentence
from tests.paths import CLEAN
from tests.web.hosts import address_of, annotator, fetch, running

expect.set_options(timeout=30_000)
# Its second sentence has a wrong arc, and so comes first.
TEXT = CLEAN.read_text("utf-8").replace("2\tdet", "4\tdet").replace("1\tacl", "4\tacl")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT + sentence([0], HOSTILE[:1], ["root"]), "utf-8")
    return tmp_path / "a.conllu"


@pytest.fixture
def address(path):
    session = Session(str(path), annotator())
    session.expected_errors.advance()
    with running(editor_app(session, "secret", "english")) as address:
        yield address


def press(page, *keys):
    for key in keys:
        is_named = key.startswith(("Arrow", "Control", "Enter", "Escape"))
        (page.keyboard.press if is_named else page.keyboard.type)(key)


def row(path, form):
    return next(
        line for line in path.read_text("utf-8").splitlines() if f"\t{form}\t" in line
    ).split("\t")


def test_only_the_editor_s_own_page_is_answered(address):
    own = address.rstrip("/")
    assert fetch(address, "/open?token=secret", "{}", {"Origin": own})[0] == 200
    for route, body in [("/", None), ("/open", "{}"), ("/save", "{}"), ("/checked", "")]:
        for query, headers in [
            ("", {}),
            ("?token=secre%C3%A9", {}),
            ("?token=secret", {"Origin": "http://127.0.0.1:1"}),
            ("?token=secret", {"Origin": "null"}),
            ("?token=secret", {"Host": "localhost.example"}),
        ]:
            assert fetch(address, route + query, body, headers)[0] == 403
    for body in ("[", "[]", '{"position": "0"}', '{"position": 0}'):
        assert fetch(address, "/correct?token=secret", body)[0] == 400


def test_a_file_is_corrected_checked_and_saved_by_keyboard_alone(page, address, path):
    page.goto(f"{address}?token=secret")
    expect(page.locator("#card h2")).to_have_text("Sentence 2")
    expect(page.locator("#word")).to_have_text("Word 1: The")
    press(page, "1")
    expect(page.locator("#head")).to_have_value("2")
    press(page, "ArrowUp", "h", "the", "Enter")
    expect(page.locator("#notice")).to_contain_text("makes a cycle")
    press(
        page, "l", "obj", "Enter", "t", "X", "Enter", "f", "b=1|A=2", "Enter", "m", "x y", "Enter"
    )
    press(page, "m", "dropped", "Escape", "Control+z", "Control+z", "Control+Shift+z")
    expect(page.locator("#lemma")).to_have_value("café")
    expect(page.locator("#feats")).to_have_value("A=2|b=1")
    press(page, "c")
    expect(page.locator("#checked-count")).to_have_text("1 of 4 sentences checked")
    expect(page.locator("#card h2")).not_to_have_text("Sentence 2")
    press(page, "Control+s")
    expect(page.locator("#save")).to_have_text("Saved")
    assert row(path, "The")[6:] == ["2", "det", "_", "Keep=Yes"]
    assert row(path, "café")[2:8] == ["café", "X", "NN", "A=2|b=1", "3", "obj"]
    assert downloaded(page, "#export").decode() == path.read_text("utf-8").split("\n\n")[1] + "\n\n"
    press(page, "/", "</script>", "Enter")
    expect(page.locator(".text span")).to_have_text(HOSTILE[:1])
    assert page.locator("img").count() == 0


def test_the_mouse_sets_heads_and_a_reload_loses_nothing(page, address, path):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{address}?token=secret#sentence=3")
    words = page.locator(".word")
    words.nth(1).drag_to(words.nth(0))
    expect(page.locator("#notice")).to_contain_text("The parser changed")
    assert "Parcels" in texts(page, ".word.changed .form")
    words.nth(3).click()
    words.nth(5).click(modifiers=["Shift"])
    expect(page.locator("#head")).to_have_value("6")
    page.fill("#lemma", "typed, then a click elsewhere")
    words.nth(0).click()
    page.fill("#lemma", "typed, then a reload")
    expect(page.locator("#word")).to_have_text("Word 1: Parcels")
    page.reload()
    expect(page.locator("#card h2")).to_have_text("Sentence 3")
    path.write_text("# added\n" + path.read_text("utf-8"), "utf-8")
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("has changed on disk")
    page.click("#load")
    page.click("#save")
    expect(page.locator("#save")).to_have_text("Saved")
    assert path.read_text("utf-8").startswith("# added\n")
    assert (row(path, "came")[6], row(path, "Oslo")[6]) == ("1", "6")
    assert row(path, "Oslo")[2] == "typed, then a click elsewhere"
    assert row(path, "Parcels")[2] == "typed, then a reload"


def test_a_click_that_ends_a_refused_value_does_not_check_the_sentence(page, address):
    page.goto(f"{address}?token=secret#sentence=1")
    page.wait_for_selector(".word")
    page.fill("#feats", "Plural")
    page.locator("#check").dispatch_event("click")
    expect(page.locator("#feats")).to_have_attribute("aria-invalid", "true")
    page.fill("#feats", "Number=Plur")
    page.keyboard.press("Enter")
    expect(page.locator("#save")).to_have_text("Save 1 sentence")
    expect(page.locator("#checked-count")).to_have_text("0 of 4 sentences checked")


def test_a_refusal_stops_a_slow_click_that_began_before_it_and_no_later_key(page, address):
    page.goto(f"{address}?token=secret#sentence=1")
    page.wait_for_selector(".word")
    page.clock.install()
    page.fill("#feats", "Plural")
    page.hover("#check")
    page.mouse.down()
    expect(page.locator("#feats")).to_have_attribute("aria-invalid", "true")
    page.clock.fast_forward(5000)
    page.hover("#check")
    page.mouse.up()
    press(page, "f", "Number=Plur", "Enter")
    expect(page.locator("#save")).to_have_text("Save 1 sentence")
    expect(page.locator("#checked-count")).to_have_text("0 of 4 sentences checked")

    press(page, "f", "Plural", "Enter")
    expect(page.locator("#notice-line")).to_have_class("wrong")
    press(page, "Control+z")
    expect(page.locator("#save")).to_have_text("Saved")


def test_a_killed_editor_loses_no_edit(spawn, path):
    before = path.read_bytes()
    process = spawn("edit", path, "--no-browser")
    address = address_of(process)
    query = address[address.index("?") :]
    seen = fetch(address, f"/open{query}", '{"position": 0}')[1]["sentence"]
    edit = {"word": 1, "column": "lemma", "value": "kept", "parseAgain": True}
    assert fetch(address, f"/correct{query}", json.dumps(seen | edit))[0] == 200
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert path.read_bytes() == before
    assert Session(str(path), annotator()).stored(0).words[0]["lemma"] == "kept"
