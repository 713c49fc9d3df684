"""The HTML page, in a real browser."""

import random
from itertools import combinations
from xml.etree import ElementTree

import pytest

import nmst
from nmst.formats.conll.reader import read_file
from nmst.formats.pictures.layout import Arc, lay_out
from nmst.formats.pictures.notes import Note, write_notes_page
from tests.browser import BOXES, browser, chosen_word_in_view, downloaded, page, texts  # noqa: F401
from tests.columns import chain_sentence
from tests.formats.pictures.sentences import HOSTILE, random_heads, sentence, sure
from tests.paths import CLEAN, INPUTS, ROOT

_SIDES = [("left", "right"), ("top", "bottom")]
_SVG_TEXT = "{http://www.w3.org/2000/svg}text"
# From the picture alone: the words under the two ends of each arc, or 0 for an end in the air.
_ARCS = """paths => paths.map(path => [0, path.getTotalLength()].map(length => {
    const {x, y} = path.getPointAtLength(length);
    const boxes = [...path.ownerSVGElement.querySelectorAll(".word rect")].map(r => r.getBBox());
    return 1 + boxes.findIndex(b => b.x <= x && x <= b.x + b.width
        && b.y - 12 <= y && y <= b.y + b.height + 12);
}))"""


@pytest.fixture
def opened(page, tmp_path):
    """`opened(text, gold)` is the page."""

    def open_page(text, gold=None, name="input", output="page.html"):
        (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "gold").write_text(gold or "", "utf-8")
        nmst.show(tmp_path / name, tmp_path / output, gold=gold and tmp_path / "gold")
        page.goto((tmp_path / output).as_uri())
        return page

    return open_page


def numbers(page):
    return [int(heading.split()[1]) for heading in texts(page, "h2")]


def arcs(page, selector=".arc"):
    return [tuple(arc) for arc in page.locator(f"{selector} .line").evaluate_all(_ARCS)]


def are_apart(boxes):
    return all(
        any(a[end] <= b[start] or b[end] <= a[start] for start, end in _SIDES)
        for a, b in combinations(boxes, 2)
    )


def from_the_left(page, selector):
    lefts = [box["left"] for box in page.locator(selector).evaluate_all(BOXES)]
    return sorted(range(len(lefts)), key=lefts.__getitem__)


@pytest.mark.parametrize("word", ["word", "מילה"])
def test_80_words_with_crossing_arcs_are_drawn_right_and_nothing_overlaps(opened, word):
    rng = random.Random(0)
    heads = random_heads(rng, 80)
    labels = rng.choices(["obj", "nsubj:pass", "compound:prt"], k=80)
    misc = sure(*rng.choices([0.5, 1], k=80))
    page = opened(sentence(heads, [word[: rng.randint(1, 4)] for _ in heads], labels, misc))
    assert arcs(page) == list(zip(heads, range(1, 81), strict=True))
    lefts = [box["left"] for box in page.locator(".word rect").evaluate_all(BOXES)]
    assert lefts == sorted(lefts, reverse=word != "word")
    assert 0 < lefts[0] < page.viewport_size["width"]
    boxes = page.locator(".label text, .word").evaluate_all(BOXES)
    assert len(boxes) == 160 and are_apart(boxes)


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
    [box] = page.locator(".word").last.evaluate_all(BOXES)
    assert 0 < box["left"] < box["right"] < page.viewport_size["width"]
    assert page.inner_text("footer").startswith("word 2000 w")


MIXED = [
    "קראתי את New York Times Book Review בשנת 1990 .",
    "הוא קנה iPhone 15 Pro ב 20 30 שקל",
    "נפגשנו ב 10~ :~ 30 עם Apple (~ USA~ ) ועוד 50~ %",
    "She said שלום לכם and left at 5",
    "Google היא חברה (~ גדולה~ ) מאוד",
]


def test_mixed_scripts_stand_in_the_tree_as_the_browser_sets_the_text(opened):
    def chain(line):
        forms = [word.rstrip("~") for word in line.split()]
        misc = ["SpaceAfter=No" if word.endswith("~") else "_" for word in line.split()]
        return sentence(range(len(forms)), forms, misc=misc)

    page = opened("".join(map(chain, MIXED)))
    directions = [text.get_attribute("dir") for text in page.locator(".text").all()]
    assert directions == ["rtl", "rtl", "rtl", "ltr", "rtl"]
    for card, line in zip(page.locator("article").all(), MIXED, strict=True):
        assert from_the_left(card, ".word") == from_the_left(card, ".text span"), line
        assert arcs(card) == [(i, i + 1) for i in range(len(line.split()))]


def test_search_finds_marked_arcs_of_a_label_and_an_exact_id(opened):
    def three(heads, labels, sent_id, probabilities=(1, 1, 1)):
        return sentence(heads, None, labels, sure(*probabilities), [f"sent_id = {sent_id}"])

    labels = ["root", "obl:tmod", "obj"]
    system = [
        three([0, 1, 1], labels, "s1", [1, 0.5, 1]),
        three([0, 1, 2], labels, "s10", [1, 1, 0.5]),
        three([0, 1, 1], ["root", "nmod", "obj"], "S1 b"),
    ]
    page = opened("".join(system), three([0, 1, 1], labels, "gold") * 3)
    queries = {
        "doubtful:obl": [1], "doubtful:": [1, 2], "wrong:obj": [2], "wrong:obl": [3],
        "wrong:nmod": [3], "wrong:root": [], "id:s1": [1], 'sent_id:"S1 b"': [3], "s1": [1, 2, 3],
    }  # fmt: skip
    for query, expected in queries.items():
        page.fill("#search", query)
        assert numbers(page) == expected, query


def test_words_are_chosen_by_key_or_click_and_show_every_column(opened):
    page = opened(
        "# global.columns = ID FORM UPOS XPOS HEAD DEPREL DEPS MY:NOTE\n"
        "1-2\tcan't\t_\t_\t_\t_\t_\t_\n1\tca\tAUX\tMD\t3\taux\t3:aux\tfirst\n"
        "2\tn't\tPART\tRB\t3\tadvmod\t_\t_\n3\tgo\tVERB\tVB\t0\troot\t_\t_\n\n"
    )
    page.get_by_role("button", name="PNG").focus()
    page.keyboard.press("Tab")
    for fact in ["word 1 ca", "UPOS AUX", "XPOS MD", "DEPS 3:aux", "MY:NOTE first"]:
        assert fact in page.inner_text("footer")
    for key, word in [("ArrowRight", 2), ("ArrowUp", 3), ("ArrowRight", 3), ("ArrowDown", 1)]:
        page.keyboard.press(key)
        assert page.inner_text("footer").startswith(f"word {word} ")
    page.locator(".text span", has_text="n't").click()
    page.locator(".word").last.hover()
    assert page.inner_text("footer").startswith("word 2 n't")
    page.keyboard.press("Escape")
    assert page.locator("footer").is_hidden()


def test_a_corrected_arc_loses_its_old_probability(opened):
    misc = ["_", "HeadProb=0.3|LabelProb=1|Keep=Yes", "HeadProb=0.3"]
    page = opened(sentence([0, 1, 1], misc=misc, comments=["tree_prob = 0.1"]))
    assert texts(page, ".deprel") == ["root", "• dep", "dep 30%"]
    assert texts(page, ".badge") == ["1 doubtful"]


def test_a_reload_keeps_search_order_zoom_and_place(opened):
    heads = [0, *[1] * 39]
    page = opened("".join(sentence(heads, misc=sure(*[1 - n / 100] * 40)) for n in range(20)))
    page.fill("#search", "w1")
    page.select_option("#order", "doubt")
    page.get_by_role("button", name="Fit").click()
    assert page.locator(".figure").first.evaluate("it => it.scrollWidth <= it.clientWidth")
    page.locator("article").nth(6).evaluate("it => it.scrollIntoView()")
    page.wait_for_url("**place=**")
    card = page.locator("article", has=page.get_by_text("Sentence 14", exact=True))
    before = card.bounding_box()
    page.reload()
    assert (page.input_value("#search"), page.input_value("#order")) == ("w1", "doubt")
    assert card.bounding_box() == pytest.approx(before, abs=2)


def test_a_tree_is_saved_as_svg_and_png_in_light_colours(opened):
    page = opened(sentence([0, 1], HOSTILE[:2], misc=sure(1, 0.5)))
    page.emulate_media(color_scheme="dark")
    picture = ElementTree.fromstring(downloaded(page, "button:text('SVG')"))
    fills = {"".join(each.itertext()): each.get("fill") for each in picture.iter(_SVG_TEXT)}
    assert fills["root"] == "rgb(27, 33, 41)" and fills[HOSTILE[1]] == "rgb(168, 93, 0)"
    png = downloaded(page, "button:text('PNG')")
    assert png[1:4] == b"PNG" and int.from_bytes(png[16:20]) == 3 * int(picture.get("width"))


def test_an_svg_made_with_no_browser_has_nothing_overlapping(opened):
    forms = [*HOSTILE, "WWWWWWWW", "mmmmmmmm", "日本語です", "Щёлковское", *["a"] * 20]
    labels = ["compound:prt", "nmod:unmarked"] * 15
    system, gold = (
        sentence(random_heads(random.Random(seed), 30), forms, labels) for seed in (0, 1)
    )
    page = opened(system, gold, output="tree.svg")
    assert texts(page, "text[font-size='16']")[1:] == [
        f[:39] + "…" * (len(f) > 40) for f in forms[1:]
    ]
    assert are_apart(page.locator("text:not([font-size='11'])").evaluate_all(BOXES))


def test_python_lays_trees_out_as_the_script_does(page):
    script = (ROOT / "nmst/formats/pictures/browser/layout.js").read_text().replace("export ", "")
    rng = random.Random(0)
    for count in (1, 2, 7, 60):
        widths = [rng.randint(10, 90) for _ in range(count)]
        sides = [
            [
                Arc(i + 1, head, rng.randint(0, 99))
                for i, head in enumerate(random_heads(rng, count))
            ]
            for _ in range(2)
        ]
        given = [
            [{"word": a.word, "head": a.head, "labelWidth": a.label_width} for a in s]
            for s in sides
        ]
        laid, placed = page.evaluate(
            f"([widths, sides]) => {{ {script}; return [layOut(widths, sides), sides]; }}",
            [widths, given],
        )
        assert lay_out(widths, sides) == ([box["centre"] for box in laid["boxes"]], laid["width"])
        assert [(a.level, a.word_x, a.head_x, a.label_x) for side in sides for a in side] == [
            (a["level"], a["wordX"], a.get("headX", 0), a["labelX"])
            for side in placed
            for a in side
        ]


def tall_sentence(length):
    """Every word hangs from the last, so the arcs pile up higher than a window."""
    return sentence([*[length] * (length - 1), 0])


@pytest.mark.parametrize("size", [(1280, 720), (360, 560), (640, 320)])
def test_the_chosen_word_stays_clear_of_the_header_and_the_details(opened, page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    opened(tall_sentence(8) + tall_sentence(60) + sentence([0, 1], ["last", "words"]))
    page.locator("article").nth(1).locator(".text span").nth(40).click()
    assert chosen_word_in_view(page) == "w41"
    for key, form in [("End", "w60"), ("Home", "w1")]:
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press(key)
        assert chosen_word_in_view(page) == form
    for zoom in ["+", "+", "+", "Fit", "Fit"]:
        page.get_by_role("button", name=zoom, exact=True).click()
        assert chosen_word_in_view(page) == "w1"
    page.keyboard.press("/")
    page.keyboard.type("form:w5")
    for card in (0, 1, 0):
        page.keyboard.press("Enter")
        assert chosen_word_in_view(page) == "w5"
        assert page.locator("article").nth(card).locator(".word.chosen").count() == 1
    page.fill("#search", "w59")
    page.keyboard.press("Enter")
    page.set_viewport_size({"width": 300, "height": size[1]})
    page.evaluate("() => new Promise(requestAnimationFrame)")
    assert chosen_word_in_view(page) == "w59"


def test_tab_through_the_header_does_not_move_the_page(opened):
    page = opened(tall_sentence(5) * 40)
    page.evaluate("scrollTo(0, 3000)")
    page.keyboard.press("/")
    assert page.input_value("#search") == ""
    focused = []
    for _ in range(5):
        page.keyboard.press("Tab")
        focused.append(page.evaluate("document.activeElement.textContent"))
        assert page.evaluate("scrollY") == 3000
    assert focused[:4] == ["−", "100%", "+", "Fit"] and focused[4] in ("SVG", "w11 X")


def test_a_double_click_goes_to_the_head(opened):
    page = opened(tall_sentence(30))
    page.locator(".word").nth(2).dblclick()
    assert chosen_word_in_view(page) == "w30"


FEATURED = """# sent_id = a 1
1\tThe\tthe\tDET\tDT\t_\t3\tdet\t_\t_
2\tred\tred\tADJ\tJJ\t_\t3\tamod\t_\tGloss=rot
3\tkites\tkite\tNOUN\tNNS\tCase=Acc,Nom|Number=Plur\t4\tnsubj\t_\t_
4\tfly\tfly\tVERB\tVBP\tNumber=Plur\t0\troot\t_\t_

# sent_id = b
# note = my id: 7
1\tSolve\tsolve\tVERB\tVB\t_\t0\troot\t_\t_
2\tx=y\tx=y\tSYM\tSYM\t_\t1\tobj\t_\t_
3\ttoday\ttoday\tNOUN\tNN\tNumber=Sing\t1\tobl:tmod\t_\t_

"""


def test_search_finds_columns_and_features_and_counts_the_matches(opened):
    page = opened(FEATURED)
    queries = {
        "deprel:obl": ["today"], "DEPREL = obl:tmod": ["today"], "upos:VERB": ["fly", "Solve"],
        "upos: verb": ["fly", "Solve"], "xpos:NN": ["today"], "Number=Plur": ["kites", "fly"],
        "Case=Nom": ["kites"], "Number=Plur|Case=Acc": ["kites"], "feats:Case": ["kites"],
        "upos:NOUN&Number=Plur": ["kites"], "gloss:rot": ["red"], "x=y": ["x=y"],
    }  # fmt: skip
    for query, forms in queries.items():
        page.fill("#search", query)
        assert texts(page, ".text .found") == forms, query
        assert f" · {len(forms)} match" in page.inner_text("#summary"), query
    page.fill("#search", '"red kite"')
    assert texts(page, ".text .found") == ["red", "kites"]
    assert page.inner_text("#summary") == "1 of 2 sentences · 1 match · 4 words"
    for query, expected in {
        "id: b": [2],
        '"my id: 7"': [2],
        "# sent_id = b": [2],
        'id: "a 1"': [1],
    }.items():
        page.fill("#search", query)
        assert numbers(page) == expected and page.locator("#hint").is_hidden(), query


def test_a_search_with_no_match_gives_a_hint(opened):
    page = opened(FEATURED)
    hints = {
        "VERB": "Did you mean upos:VERB?", "obl:tmod": "Did you mean deprel:obl:tmod?",
        "Number:Plur": "Did you mean Number=Plur?", "upos:VREB": "Values here: NOUN, VERB, DET",
        "Number=Pl": "Values of Number here: Plur, Sing.", "Nubmer=Plur": "Features here: Number",
        "form:kit": "needs the whole value", "id:B": "such as a 1", "colour:red": "Try kite",
        "kites today": "no sentence has them all", "upos:DET&Number=Sing": "No one word",
    }  # fmt: skip
    for query, hint in hints.items():
        page.fill("#search", query)
        assert numbers(page) == [] and hint in page.inner_text("#hint"), query


def test_a_saved_picture_has_a_white_ground_and_no_scrolling_hints(opened):
    page = opened(tall_sentence(15))
    assert "· head 15" in texts(page, ".deprel")[0]
    picture = ElementTree.fromstring(downloaded(page, "button:text('SVG')"))
    assert picture[0].attrib == {
        "width": picture.get("width"), "height": picture.get("height"), "fill": "white"
    }  # fmt: skip
    assert "head" not in "".join(picture.itertext())


def test_notes_mark_their_words_and_order_the_page(page, tmp_path):
    paths = [tmp_path / "a.conllu", tmp_path / "b.conllu"]
    for path in paths:
        path.write_text(sentence([0, 1], comments=["sent_id = x"]) * 3)
    a, b = map(str, paths)
    notes = [Note(b, 11, HOSTILE[0]), Note(a, 5, "on a comment"), Note(b, 10, "third")]
    write_notes_page(map(read_file, paths), notes, tmp_path / "notes.html")
    page.goto((tmp_path / "notes.html").as_uri())
    assert numbers(page) == [3, 2]
    assert texts(page, ".note") == [
        f"1w2 (word 2): {HOSTILE[0]}", "3w1 (word 1): third", "2w1 (word 1): on a comment"
    ]  # fmt: skip
    assert texts(page, ".word.noted .form") == ["w1", "w2", "w1"]
    page.locator(".note").first.click()
    assert chosen_word_in_view(page) == "w2"
    page.select_option("#order", "file")
    assert numbers(page) == [2, 3]
    write_notes_page(map(read_file, paths), [], tmp_path / "none.html")
    page.goto((tmp_path / "none.html").as_uri())
    assert "nothing to show" in page.inner_text("#hint")


@pytest.mark.parametrize("output", ["page.html", "tree.svg"])
def test_translit_and_gloss_are_drawn_under_their_words(opened, output):
    misc = ["Gloss=a.very.long.gloss", f"Translit=splju|Gloss={HOSTILE[1]}", "_"]
    page = opened(sentence([2, 0, 2], ["я", "сплю", "."], misc=misc), output=output)
    boxes = dict(zip(texts(page, "text"), page.locator("text").evaluate_all(BOXES), strict=True))
    column = [boxes[text] for text in ["сплю", "splju", HOSTILE[1], "2 X"]]
    assert [box["top"] for box in column] == sorted(box["top"] for box in column)
    assert len({round(box["left"] + box["width"] / 2) for box in column}) == 1
    assert are_apart([boxes["a.very.long.gloss"], column[2], boxes["1 X"], column[3]])


def test_a_page_of_several_files_names_each_and_keeps_their_sentences_apart(page, tmp_path):
    for name in ("first.conllu", "second.conllu"):
        (tmp_path / name).write_text(sentence([0, 1]))
    nmst.show(sorted(tmp_path.iterdir()), tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.inner_text("#summary") == "2 sentences · 4 words"
    page.fill("#search", "file:second.conllu")
    assert texts(page, "article .row bdi") == [str(tmp_path / "second.conllu")]
