"""The editor over HTTP, and in a real browser."""

import json
import signal

import pytest
from playwright.sync_api import expect

from nmst.web.editor.app import editor_app
from tests.browser import browser, chosen_word_in_view, downloaded, page, texts  # noqa: F401
from tests.formats.pictures.sentences import HOSTILE, sentence
from tests.paths import CLEAN
from tests.web.editing import opened, unparsed, validator_errors
from tests.web.hosts import address_of, fetch, running

expect.set_options(timeout=30_000)
# Its second sentence has a wrong arc, and so comes first.
TEXT = CLEAN.read_text("utf-8").replace("2\tdet", "4\tdet").replace("1\tacl", "4\tacl")


@pytest.fixture
def path(tmp_path):
    hostile = sentence([0], HOSTILE[:1], ["root"], comments=["sent_id = h", f"text = {HOSTILE[0]}"])
    (tmp_path / "a.conllu").write_text(TEXT + hostile, "utf-8")
    return tmp_path / "a.conllu"


@pytest.fixture
def address(path):
    session = opened(path)
    session.expected_errors.advance()
    with running(editor_app(session, "secret")) as address:
        yield address


@pytest.fixture
def long_address(tmp_path):
    """Of 300 sentences, the first of which is far wider than the window."""
    wide = sentence([0, *[1] * 39], [f"word{i}" for i in range(1, 41)])
    others = "".join(unparsed(f"Number {i} .") for i in range(2, 301))
    with running(editor_app(opened(tmp_path / "long.conllu", wide + others), "secret")) as address:
        yield f"{address}?token=secret#order=file"


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def save(page):
    press(page, "Control+s")
    expect(page.locator("#save")).to_have_text("Saved")


def press(page, *keys):
    for key in keys:
        is_named = key.startswith(("Arrow", "Control", "Enter", "Escape", "End", "Backspace"))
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
    press(page, "Escape", "l", "obj", "Enter", "t", "X", "Enter", "m", "x y", "Enter")
    press(page, "f", "Number=Plur|Case=Nom", "Enter", "m", "dropped", "Escape")
    expect(page.locator("#feats")).to_have_value("Case=Nom|Number=Plur")
    press(page, "n", "Control+z", "Control+z", "Control+Shift+z")
    expect(page.locator("#notice")).to_have_text(
        "Redone: changing the lemma of word 2 “café” from café to x y."
    )
    expect(page.locator("#lemma")).to_have_class("changed")
    press(page, "c")
    expect(page.locator("#checked-count")).to_have_text("1 of 4 sentences checked")
    expect(page.locator("#card h2")).not_to_have_text("Sentence 2")
    save(page)
    assert row(path, "The")[6:] == ["2", "det", "_", "_"]
    assert row(path, "café")[2:8] == ["x y", "X", "NN", "Number=Sing", "3", "obj"]
    assert downloaded(page, "#export").decode() == path.read_text("utf-8").split("\n\n")[1] + "\n\n"
    press(page, "/", "</script>", "Enter")
    expect(page.locator(".text span")).to_have_text(HOSTILE[:1])
    assert page.locator("img").count() == 0


def test_tokens_and_sentences_are_split_and_joined(page, address, path):
    page.goto(f"{address}?token=secret#sentence=1")
    page.locator(".word").nth(3).click()
    press(page, "s", "kite s", "Enter")
    expect(page.locator(".word")).to_have_count(6)
    press(page, "g")
    expect(page.locator("#token-form")).to_have_value("kites")
    page.get_by_text("Join next sentence").dblclick()
    expect(page.locator("#word")).to_have_text("Word 7: The")
    press(page, "ArrowRight", "b")
    expect(page.locator(".word")).to_have_count(7)
    save(page)
    text = path.read_text("utf-8")
    assert "kites. The\n" in text and "# sent_id = c1b\n# text = café opens early.\n" in text
    assert "4-5\tkites" in text and validator_errors(text) == ""


def test_the_mouse_sets_heads_and_a_reload_loses_nothing(page, address, path):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{address}?token=secret#sentence=3")
    words = page.locator(".word")
    words.nth(1).drag_to(words.nth(0))
    expect(page.locator("#notice")).to_contain_text("makes a cycle")
    page.select_option("#reparse", "all")
    words.nth(1).drag_to(words.nth(0))
    expect(page.locator("#notice")).to_contain_text("changed to fit")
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
    save(page)
    assert path.read_text("utf-8").startswith("# added\n")
    assert (row(path, "came")[6], row(path, "Oslo")[6]) == ("1", "6")
    assert row(path, "Oslo")[2] == "typed, then a click elsewhere"
    assert row(path, "Parcels")[2] == "typed, then a reload"

    path.write_text(TEXT, "utf-8")
    expect(page.locator("#save")).to_have_text("Out of date")
    expect(page.locator("#disk")).to_be_visible()


def test_no_click_approves_a_sentence_unseen_or_with_a_doubtful_value(page, address):
    page.goto(f"{address}?token=secret#sentence=1&order=file")
    page.wait_for_selector(".word")
    page.fill("#upos", "NOUM")
    page.click("#check")
    expect(page.locator("#notice")).to_contain_text("did you mean NOUN?")
    # A slow click, which ends after the value has been refused.
    page.fill("#feats", "Plural")
    page.hover("#check")
    page.mouse.down()
    expect(page.locator("#feats")).to_have_attribute("aria-invalid", "true")
    page.mouse.up()
    press(page, "Escape")
    save(page)
    expect(page.locator("#checked-count")).to_have_text("0 of 4 sentences checked")

    page.click("#check")
    expect(page.locator("#card h2")).to_have_text("Sentence 2")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    save(page)
    expect(page.locator("#checked-count")).to_have_text("1 of 4 sentences checked")


def test_a_refused_value_stays_to_be_corrected_and_a_long_one_is_shown_whole(page, address):
    page.goto(f"{address}?token=secret#sentence=1")
    page.wait_for_selector(".word")
    features = "|".join(f"Feature{i}=Value" for i in range(10))
    press(page, "f")
    page.keyboard.insert_text(f"{features}|")
    press(page, "Enter")
    expect(page.locator("#feats")).to_be_focused()
    expect(page.locator("#feats")).to_have_attribute("aria-invalid", "true")
    press(page, "Backspace", "Enter")
    expect(page.locator("#save")).to_have_text("Save 1 sentence")
    expect(page.locator("#feats")).to_have_value(features)
    assert page.locator("#feats").evaluate("field => field.scrollHeight <= field.clientHeight")


def test_the_list_spans_the_file_follows_the_sentence_and_marks_edits(page, long_address):
    page.goto(long_address)
    page.wait_for_selector(".word")
    page.locator("#listed").evaluate("list => list.scrollTop = list.scrollHeight")
    page.locator("#rows button", has_text="Number 300").click()
    expect(page.locator("#card h2")).to_have_text("Sentence 300")
    press(page, "/", "number 150", "Enter")
    current = page.locator('#rows [aria-current="true"]')
    expect(current).to_contain_text("Number 150")
    expect(current).to_be_in_viewport()
    press(page, "k")
    expect(current).to_contain_text("✎")
    page.focus("#order")
    press(page, "n")
    expect(page.locator("#card h2")).to_have_text("Sentence 151")


def test_a_drag_scrolls_at_the_edge_can_be_cancelled_and_can_make_a_root(page, long_address):
    page.goto(long_address)
    words = page.locator(".word")
    words.first.click()
    page.mouse.move(*(start := centre(words.nth(1))))
    page.mouse.down()
    page.mouse.move(*centre(words.nth(2)))
    expect(page.locator(".word.target")).to_have_count(1)
    press(page, "Escape")
    page.mouse.up()
    page.mouse.move(*start)
    page.mouse.down()
    frame = page.locator(".figure").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] - 5, start[1])
    expect(words.last).to_be_in_viewport(ratio=1)
    page.mouse.move(*centre(words.last))
    page.mouse.up()
    expect(page.locator("#head")).to_have_value("40")

    touch = page.context.new_cdp_session(page)

    def finger(kind, *point):
        points = [dict(zip("xy", point, strict=True))] if point else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    x, y = centre(words.nth(2))
    finger("touchStart", x, y)
    finger("touchMove", x + 30, y - 30)
    finger("touchMove", *centre(page.locator("#root-target")))
    finger("touchEnd")
    expect(page.locator("#head")).to_have_value("0")
    press(page, "Control+z", "Control+z")
    expect(page.locator("#save")).to_have_text("Saved")  # so the cancelled drag did nothing


def test_the_chosen_word_stays_in_view(page, long_address):
    page.goto(long_address)
    page.locator(".text span").nth(30).click()
    assert chosen_word_in_view(page) == "word31"
    page.get_by_title("Zoom in").click(click_count=2)
    assert chosen_word_in_view(page) == "word31"
    page.set_viewport_size({"width": 380, "height": 700})
    press(page, "/", "word12", "Enter")
    expect(page.locator("#word")).to_have_text("Word 12: word12")
    assert chosen_word_in_view(page) == "word12"
    press(page, "End", "i")
    assert chosen_word_in_view(page) == "word40"
    expect(page.locator("#misc")).to_be_in_viewport()


def test_a_killed_editor_loses_no_edit(spawn, path):
    before = path.read_bytes()
    process = spawn("edit", path, "--no-browser")
    address = address_of(process)
    query = address[address.index("?") :]
    seen = fetch(address, f"/open{query}", '{"position": 0}')[1]["sentence"]
    edit = {"word": 1, "kind": "lemma", "value": "kept"}
    assert fetch(address, f"/correct{query}", json.dumps(seen | edit))[0] == 200
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert path.read_bytes() == before
    assert opened(path).copy.sentence(0).words[0]["lemma"] == "kept"
