// A list of cards. They are drawn as the reader nears them, so a long list opens at once, anywhere.

import { chooseWord, clearChoice, drawCard } from "./card.js";
import { byId } from "./elements.js";
import { IntersectionObserver, scrollBy } from "./globals.js";
import { scrollFrameTo, scrollPageTo, scrollToWord, uncoveredArea } from "./scrolling.js";
import { wordElement } from "./sentence.js";

const WORDS_AT_ONCE = 400;

export class CardList {
  #container;
  #trees = [];
  #wordsIn;
  #drawCard;
  #first = 0; // the index of the first tree that is drawn
  #observer = new IntersectionObserver((entries) => this.#onNear(entries), {
    rootMargin: "1000px",
  });

  /** The page has the elements #start and #end on either side of `container`. */
  constructor(container) {
    this.#container = container;
    addEventListener("beforeprint", () => {
      this.#drawEarlier(Infinity);
      this.#drawLater(Infinity);
    });
  }

  /** `wordsIn(tree)` gives the words to mark, and `draw(tree, thoseWords)` makes a card. */
  show(trees, { wordsIn = () => new Set(), draw = drawCard, first = 0 } = {}) {
    this.#trees = trees;
    this.#wordsIn = wordsIn;
    this.#drawCard = draw;
    this.#drawFrom(first < trees.length ? first : 0);
  }

  /** The index of the topmost card in view, and how far its top is from the window's. */
  get place() {
    const cards = [...this.#container.children];
    const edge = uncoveredArea().top;
    const topmost = cards.findIndex((card) => card.getBoundingClientRect().bottom > edge);
    const index = Math.max(topmost, 0);
    const top = Math.round(cards[index]?.getBoundingClientRect().top ?? 0);
    return { index: this.#first + index, top };
  }

  set place({ index, top }) {
    const card = this.#cardAt(index);
    if (!card) return;
    if (index === this.#first) this.#drawEarlier(WORDS_AT_ONCE);
    const box = card.getBoundingClientRect();
    scrollBy(0, box.top - Math.max(top, -box.height));
  }

  /** Brings a word of a listed tree into view, and with `choose`, chooses it. */
  goTo(tree, word, { choose = false } = {}) {
    const index = this.#trees.indexOf(tree);
    if (!this.#cardAt(index)) this.#drawFrom(index);
    const card = this.#cardAt(index);
    const inFigure = wordElement(card, word);
    if (!inFigure) scrollPageTo(card.querySelector(`[data-word="${word.id}"]`));
    else if (choose) chooseWord(card, tree, word);
    else scrollToWord(inFigure);
  }

  /** Makes Tab lead from a control to the cards in view, and not back to the first card. */
  followInTabOrder(control) {
    control.addEventListener("keydown", (event) => {
      if (event.key !== "Tab" || event.shiftKey) return;
      const { top, bottom } = uncoveredArea();
      const stops = this.#container.querySelectorAll('button, [tabindex="0"]');
      const stop = [...stops].find((each) => each.getBoundingClientRect().top >= top);
      if (!stop) return;
      event.preventDefault();
      stop.focus({ preventScroll: stop.getBoundingClientRect().bottom <= bottom });
    });
  }

  #cardAt(index) {
    return this.#container.children[index - this.#first];
  }

  #onNear(entries) {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      if (target.id === "end") this.#drawLater(WORDS_AT_ONCE);
      else this.#drawEarlier(WORDS_AT_ONCE);
    }
  }

  #drawFrom(first) {
    clearChoice();
    this.#first = first;
    this.#container.replaceChildren();
    this.#drawLater(WORDS_AT_ONCE);
  }

  #drawLater(wordCount) {
    const next = this.#first + this.#container.childElementCount;
    this.#draw(this.#take(next, 1, wordCount), "append");
  }

  #drawEarlier(wordCount) {
    const trees = this.#take(this.#first - 1, -1, wordCount).reverse();
    const height = this.#container.offsetHeight;
    this.#first -= trees.length;
    this.#draw(trees, "prepend");
    scrollBy(0, this.#container.offsetHeight - height);
  }

  /** Trees from `index` on, in the direction of `step`, until they hold `wordCount` words. */
  #take(index, step, wordCount) {
    const taken = [];
    for (let words = 0; this.#trees[index] && words < wordCount; index += step) {
      taken.push(this.#trees[index]);
      words += this.#trees[index].words.length;
    }
    return taken;
  }

  #draw(trees, where) {
    const found = trees.map(this.#wordsIn);
    const cards = trees.map((tree, i) => this.#drawCard(tree, found[i]));
    this.#container[where](...cards);
    cards.forEach((card, i) => {
      const { words, notes } = trees[i];
      const [word = notes[0]?.word ?? words[0]] = found[i];
      const figure = card.querySelector(".figure");
      if (figure) scrollFrameTo(figure, wordElement(card, word));
    });
    // Observing afresh reports again if an end is still near.
    this.#observer.disconnect();
    if (this.#first > 0) this.#observer.observe(byId("start"));
    if (this.#first + this.#container.childElementCount < this.#trees.length) {
      this.#observer.observe(byId("end"));
    }
  }
}
