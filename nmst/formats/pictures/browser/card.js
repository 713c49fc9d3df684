// One tree's card, and what pointing at a word or choosing one does.

import { showDetails } from "./details.js";
import { badge, classes, html, isolated } from "./elements.js";
import { pictureButtons } from "./pictures.js";
import { scrollPageTo } from "./scrolling.js";
import {
  drawSentence,
  markChosen,
  reveal,
  spotlight,
  wordAfterKey,
  wordAt,
  wordElement,
} from "./sentence.js";

// The card with a chosen word. Its details stay up wherever the pointer goes.
let chosenCard = null;

/** `found` holds the words that a search matched. */
export function drawCard(tree, found) {
  const card = html("article", { class: classes({ alternative: tree.best !== tree }) }, [
    drawHeading(tree),
    ...drawSentence(tree, found),
  ]);
  const pointAt = (word) => {
    if (chosenCard) return;
    spotlight(card, word);
    showDetails(tree, word);
  };
  const choose = (word) => {
    if (!word) return clearChoice();
    chooseWord(card, tree, word);
    wordElement(card, word).focus({ preventScroll: true });
  };
  let clicked;
  card.addEventListener("pointerover", ({ target }) => pointAt(wordAt(tree, target)));
  card.addEventListener("pointerleave", () => pointAt(undefined));
  card.addEventListener("click", ({ target, detail: clicks }) => {
    // The first click may scroll the page, so that the second lands on something else.
    if (clicks < 2) {
      clicked = target;
      choose(wordAt(tree, target));
    } else if (clicked?.closest(".word, .label")) {
      choose(wordAfterKey(tree, wordAt(tree, clicked), "ArrowUp"));
    }
  });
  card.addEventListener("keyup", ({ target, key }) => {
    if (key !== "Tab") return;
    const word = wordAt(tree, target);
    choose(word);
    if (!word) scrollPageTo(target);
  });
  card.addEventListener("keydown", (event) => {
    const word = !event.altKey && wordAt(tree, event.target);
    const next = word && wordAfterKey(tree, word, event.key);
    if (!next) return;
    event.preventDefault();
    choose(next);
  });
  return card;
}

export function chooseWord(card, tree, word) {
  clearChoice();
  chosenCard = card;
  markChosen(card, word);
  spotlight(card, word);
  showDetails(tree, word, true);
  reveal(card, word);
}

export function clearChoice() {
  if (chosenCard) {
    markChosen(chosenCard, undefined);
    spotlight(chosenCard, undefined);
  }
  chosenCard = null;
  showDetails();
}

function drawHeading(tree) {
  const { probability, counts } = tree;
  const line = `line ${tree.words[0].line}`;
  return html("div", { class: "row" }, [
    html("h2", {}, [`Sentence ${tree.number}`]),
    tree.id && tree.id !== String(tree.number) && isolated(tree.id),
    html("span", {}, tree.file ? [isolated(tree.file), `, ${line}`] : [line]),
    tree.rank !== null && badge("", `rank ${tree.rank}`),
    probability !== null && badge("", `tree probability ${Number(probability.toPrecision(2))}`),
    ...Object.entries(counts).map(([state, count]) => count && badge(state, `${count} ${state}`)),
    pictureButtons(tree),
  ]);
}

addEventListener("keydown", ({ key }) => key === "Escape" && clearChoice());
