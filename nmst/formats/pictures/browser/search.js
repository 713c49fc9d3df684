// The search box, and the summary of what it has found.

import { byId, counted } from "./elements.js";
import { hintFor } from "./hints.js";
import { parseQuery } from "./query.js";
import { sum } from "./records.js";

/** Works the page's #search, #summary and #hint, for a CardList. */
export class Search {
  #input = byId("search");
  #list;
  #matches = []; // each with its tree and its words, in the order of the list
  #current = -1; // the match that Enter last went to

  /** `onChange` is called when the query changes, and must call `run`. */
  constructor(list, onChange) {
    this.#list = list;
    this.#input.addEventListener("input", () => {
      onChange();
      const [first] = this.#matches;
      if (first?.words.length) list.goTo(first.tree, first.words[0]);
    });
    this.#input.addEventListener("keydown", ({ key, shiftKey, isComposing }) => {
      if (key === "Enter" && !isComposing) this.#step(shiftKey ? -1 : 1);
    });
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("textarea, input:not([type=checkbox])");
      if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
      event.preventDefault();
      this.#input.focus();
      this.#input.select();
    });
  }

  /** Lists those of the trees that match. `options` are passed on to the list. */
  run(trees, options = {}) {
    const terms = parseQuery(this.#input.value);
    const found = new Map();
    for (const tree of trees) {
      const byTerm = terms.map((term) => term.matchesIn(tree));
      if (byTerm.every((matches) => matches.length)) found.set(tree, distinct(byTerm.flat()));
    }
    this.#matches = [...found].flatMap(([tree, own]) => own.map((words) => ({ tree, words })));
    this.#current = -1;
    const listed = [...found.keys()];
    const matchCount = terms.length ? this.#matches.length : null;
    byId("summary").textContent = summary(trees, listed, matchCount);
    byId("hint").textContent = trees.length && !listed.length ? hintFor(terms, trees) : "";
    this.#list.show(listed, { ...options, wordsIn: (tree) => new Set(found.get(tree).flat()) });
  }

  #step(by) {
    const count = this.#matches.length;
    if (!count) return;
    const from = this.#current < 0 && by < 0 ? 0 : this.#current;
    this.#current = (from + by + count) % count;
    const { tree, words } = this.#matches[this.#current];
    this.#list.goTo(tree, words[0] ?? tree.words[0], { choose: true });
  }
}

/** In the order of the sentence. A match of no word counts only if there is no other. */
function distinct(matches) {
  const withWords = matches.filter((words) => words.length);
  if (!withWords.length) return matches.slice(0, 1);
  const byFirstWord = new Map();
  for (const words of withWords) {
    if (words.length > (byFirstWord.get(words[0])?.length ?? 0)) byFirstWord.set(words[0], words);
  }
  return [...byFirstWord.values()].sort((a, b) => a[0].id - b[0].id);
}

function summary(trees, listed, matchCount) {
  const [all, sentences] = [trees, listed].map((some) => [...new Set(some.map((t) => t.best))]);
  const number = (count) => count.toLocaleString("en");
  const total = (state) => `${number(sum(sentences, (tree) => tree.counts[state]))} ${state}`;
  const noteCount = sum(sentences, (tree) => tree.notes.length);
  const share = sentences.length < all.length ? `${number(sentences.length)} of ` : "";
  const parts = [
    share + counted(all.length, "sentence"),
    matchCount !== null && counted(matchCount, "match", "matches"),
    counted(sum(sentences, (tree) => tree.words.length), "word"),
    all.some((tree) => tree.hasConfidence) && total("doubtful"),
    all.some((tree) => tree.hasGold) && total("wrong"),
    noteCount && counted(noteCount, "note"),
  ];
  return parts.filter(Boolean).join(" · ");
}
