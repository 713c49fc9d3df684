// A tree as SVG: its arcs above the words, and the gold arcs that it missed below them.

import { classes, clipped, percent, states, svg } from "./elements.js";
import { document, getComputedStyle } from "./globals.js";
import { layOut } from "./layout.js";

const FONT_FAMILY = getComputedStyle(document.body).fontFamily;
const FONT_SIZES = { form: 16, translit: 13, gloss: 13, tag: 11, deprel: 12 };
const LEVEL_HEIGHT = 22;
const LABEL_HEIGHT = 17;
const WORD_HEIGHT = 42; // of a form and its tag
const TIER_HEIGHT = 17;
const TIERS = ["translit", "gloss"]; // lines between the form and the tag
const CORNER = 7;
const ARROW = 7;
const FAR = 10; // words, beyond which a head may be out of view, so the label names it

const textMeasurer = document.createElement("canvas").getContext("2d");

function textWidth(text, kind) {
  const style = kind === "translit" ? "italic" : "normal";
  textMeasurer.font = `${style} ${FONT_SIZES[kind]}px ${FONT_FAMILY}`;
  return textMeasurer.measureText(text).width;
}

function svgText(kind, x, y, children) {
  return svg("text", { class: kind, x, y, "font-size": FONT_SIZES[kind] }, children);
}

/** An arc for `layOut`. `parts` are its label's [text, class] pairs. */
function makeArc(tree, word, { head, state, parts }, namesFarHeads) {
  if (namesFarHeads && head && Math.abs(head - word.id) > FAR) {
    parts = [...parts, [`· head ${head}`, "far"], [tree.words[head - 1].form, "far"]];
  }
  const given = parts.filter(([text]) => text !== "_").map(([text, kind]) => [clipped(text), kind]);
  const text = given.map(([part]) => part).join(" ");
  const labelWidth = text ? Math.ceil(textWidth(text, "deprel")) + (state ? 12 : 6) : 0;
  const headPlace = head && tree.words[head - 1].place;
  return { id: word.id, word: word.place, head: headPlace, state, parts: given, labelWidth };
}

function ownArc(word) {
  const onlyLabelIsWrong = word.wrong && !word.wrong_head;
  const parts = [[word.label, onlyLabelIsWrong ? "struck" : ""]];
  if (word.wrong_head) parts.unshift(["×", ""]);
  else if (word.kept) parts.unshift(["•", ""]);
  if (word.doubtful) parts.push([percent(word.probability), ""]);
  if (onlyLabelIsWrong) parts.push([word.gold_label, "right"]);
  return { head: word.head, state: states(word), parts };
}

function goldArc(word) {
  return { head: word.gold_head, state: "gold", parts: [[word.gold_label, ""]] };
}

/** Under the form: the ID and tag, and a label that has no arc to stand on. */
function caption(word) {
  const known = [word.tag, word.head === null ? word.label : "_"].filter((text) => text !== "_");
  if (word.head === null && word.wrong) known.push(`(gold ${word.gold_label})`);
  return [word.id, ...known.map(clipped)].join(" ");
}

function wordWidth(word) {
  const widths = ["form", ...TIERS].map((kind) => textWidth(clipped(word[kind]), kind));
  return 8 + Math.max(...widths, textWidth(caption(word), "tag"));
}

function heightOfArcs(arcs) {
  const levels = arcs.reduce((most, arc) => Math.max(most, arc.level), 0);
  return 6 + (levels && levels * LEVEL_HEIGHT + LABEL_HEIGHT / 2 + 2);
}

/** `found` holds the words that a search matched. A picture that is seen whole names no heads. */
export function drawFigure(tree, { found = new Set(), namesFarHeads = true } = {}) {
  const arcs = (words, describe) =>
    words.map((word) => makeArc(tree, word, describe(word), namesFarHeads));
  const above = arcs(tree.words.filter((word) => word.head !== null), ownArc);
  const below = arcs(tree.words.filter((word) => word.wrong_head), goldArc);
  const tiers = TIERS.filter((tier) => tree.words.some((word) => word[tier]));
  const wordHeight = WORD_HEIGHT + tiers.length * TIER_HEIGHT;
  const { boxes, width } = layOut(tree.byPlace.map(wordWidth), [above, below]);
  const mirrored = tree.rtl ? (x) => width - x : (x) => x;
  const top = Math.ceil(heightOfArcs(above));
  const height = Math.ceil(top + wordHeight + heightOfArcs(below));
  const drawn = [
    ...above.map((arc) => drawArc(arc, mirrored, top, -1)),
    ...below.map((arc) => drawArc(arc, mirrored, top + wordHeight, 1)),
  ];
  const viewBox = `0 0 ${width} ${height}`;
  const figure = svg("svg", { width, height, viewBox, role: "listbox", "aria-label": "Words" }, [
    ...drawn.map(({ line }) => line),
    ...drawn.map(({ label }) => label),
    ...tree.words.map((word) => {
      const box = boxes[word.place - 1];
      const place = { x: mirrored(box.centre), y: top, width: box.width, height: wordHeight };
      return drawWord(word, found.has(word), tiers, place);
    }),
  ]);
  figure.style.setProperty("--width", `${width}px`);
  return figure;
}

function drawWord(word, found, tiers, { x, y, width, height }) {
  const flags = { found, unattached: word.head === null, rtl: word.rtl };
  const attributes = {
    class: `word ${states(word)} ${classes(flags)}`,
    "data-word": word.id,
    role: "option",
    "aria-label": `${word.id} ${word.form}, ${word.label}, head ${word.head ?? "none"}`,
    tabindex: word.id === 1 ? 0 : -1,
  };
  return svg("g", attributes, [
    svg("rect", { x: x - width / 2, y: y + 2, width, height: height - 4, rx: 5 }),
    svgText("form", x, y + 19, [clipped(word.form)]),
    ...tiers.map((tier, i) =>
      svgText(tier, x, y + 19 + (i + 1) * TIER_HEIGHT, [clipped(word[tier])])
    ),
    svgText("tag", x, y + height - 7, [caption(word)]),
  ]);
}

/** The arc stands on the line `base`. It goes up if `away` is -1, and down if it is 1. */
function drawArc(arc, mirrored, base, away) {
  const x = mirrored(arc.wordX);
  const y = base + away * (arc.level * LEVEL_HEIGHT + 2);
  let path = `M${x} ${y}`;
  if (arc.head) {
    const from = mirrored(arc.headX);
    const turn = Math.sign(x - from) * CORNER;
    const bend = y - away * CORNER;
    path = `M${from} ${base}V${bend}Q${from} ${y} ${from + turn} ${y}`;
    path += `H${x - turn}Q${x} ${y} ${x} ${bend}`;
  }
  path += `V${base + away * ARROW}`;
  const line = svg("g", { class: `arc ${arc.state}`, "data-word": arc.id }, [
    svg("path", { class: "casing", d: path }), // leaves a gap in the arcs that this one crosses
    svg("path", { class: "line", d: path }),
    svg("path", { class: "arrow", d: `M${x} ${base}l-3.5 ${away * ARROW}h7z` }),
  ]);
  return { line, label: arc.labelWidth ? drawLabel(arc, mirrored(arc.labelX), y) : null };
}

function drawLabel(arc, x, y) {
  const [width, height] = [arc.labelWidth, LABEL_HEIGHT];
  const spans = arc.parts.flatMap(([text, kind], i) => [
    i ? " " : "",
    svg("tspan", { class: kind }, [text]),
  ]);
  return svg("g", { class: `label ${arc.state}`, "data-word": arc.id }, [
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: height / 2 }),
    svgText("deprel", x, y + 4, spans),
  ]);
}
