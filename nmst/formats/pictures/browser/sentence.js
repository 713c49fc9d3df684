// A sentence's text above its figure, and finding one's way among its words.

import { badge, classes, html, isolated, states } from "./elements.js";
import { drawFigure } from "./figure.js";
import { tokensOf } from "./records.js";
import { scrollFrameTo, scrollToWord } from "./scrolling.js";

const SHOWN_ELSEWHERE = new Set(["sent_id", "text", "rank", "tree_prob", "checked"]);
const NEW_PART = /^new(doc|par)( id)?$/;

/** Comments, notes, text and figure. `found` holds the words that a search matched. */
export function drawSentence(tree, found = new Set()) {
  const dir = tree.rtl ? "rtl" : "ltr";
  const remarks = tree.comments
    .filter(({ key, value }) => !SHOWN_ELSEWHERE.has(key) && !NEW_PART.test(key || value))
    .map(({ key, value }) => html("p", { class: "comment" }, [key && `${key}: `, isolated(value)]));
  return [
    ...remarks,
    ...tree.notes.map(drawNote),
    html("p", { class: "text", dir }, drawText(tree, found)),
    html("div", { class: "figure", dir, tabindex: -1 }, [drawFigure(tree, { found })]),
  ];
}

function drawNote({ number, word, text }) {
  return html("p", { class: "note noted", "data-word": word.id }, [
    badge("", `${number}`),
    isolated(word.form),
    ` (word ${word.id}): `,
    isolated(text),
  ]);
}

function drawText(tree, found) {
  const span = (text, words) => {
    const kind = `${states(...words)} ${classes({ found: words.some((word) => found.has(word)) })}`;
    return html("span", { class: kind, "data-word": words[0].id }, [text]);
  };
  return tokensOf(tree).flatMap(({ form, space, words }) => {
    const isSpeltOut = words.map((word) => word.form).join("") === form;
    const spans = isSpeltOut ? words.map((word) => span(word.form, [word])) : [span(form, words)];
    return [...spans, space];
  });
}

/** The word that an element of the text or the figure stands for. */
export function wordAt(tree, element) {
  return tree.words[element?.closest("[data-word]")?.dataset.word - 1];
}

export function wordElement(card, word) {
  return card.querySelector(`.word[data-word="${word.id}"]`);
}

/** Where a key leads from a word: sideways as the words are drawn, and up to the head. */
export function wordAfterKey(tree, word, key) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) return tree.byPlace[word.place - 1 + (tree.rtl ? -step : step)] ?? word;
  if (key === "ArrowUp") return tree.words[word.head - 1] ?? word;
  if (key === "ArrowDown") return tree.words.find((each) => each.head === word.id) ?? word;
  return { Home: tree.words[0], End: tree.words.at(-1) }[key];
}

/** Scrolls the text, the figure and the page until a word is in view, clear of pinned panels. */
export function reveal(card, word) {
  const inText = card.querySelector(`.text [data-word="${word.id}"]`);
  if (inText) scrollFrameTo(card.querySelector(".text"), inText);
  scrollToWord(wordElement(card, word));
}

function markOnly(card, name, selector) {
  for (const element of card.querySelectorAll(`.${name}`)) element.classList.remove(name);
  for (const element of selector ? card.querySelectorAll(selector) : []) {
    element.classList.add(name);
  }
}

/** Fades all arcs but the word's own, or with no word, none. */
export function spotlight(card, word) {
  card.querySelector("svg").classList.toggle("focused", Boolean(word));
  markOnly(card, "focus", word && `[data-word="${word.id}"], .word[data-word="${word.head}"]`);
}

/** Marks the word, and makes it the figure's one stop for the Tab key. */
export function markChosen(card, word) {
  markOnly(card, "chosen", word && `[data-word="${word.id}"]`);
  card.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  if (!word) return;
  card.querySelector('.word[tabindex="0"]').setAttribute("tabindex", -1);
  wordElement(card, word).setAttribute("tabindex", 0);
  wordElement(card, word).setAttribute("aria-selected", true);
}
