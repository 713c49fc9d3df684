// Choosing a word with a mouse or a finger, and dragging it onto its head.

import { byId, svg } from "../../formats/pictures/browser/elements.js";
import {
  document,
  DOMPoint,
  requestAnimationFrame,
} from "../../formats/pictures/browser/globals.js";
import { wordAt, wordElement } from "../../formats/pictures/browser/sentence.js";

const SLACK = 6; // pixels that the pointer may move in a click
const EDGE = 40; // pixels from the figure's side, within which a drag scrolls it
const SCROLL_SPEED = 0.7; // pixels in a millisecond

/** `on` has `tree()`, `chosen()`, `choose(word)` and `attach(word, headId)`. */
export function watchPointer(card, on) {
  let drag = null;
  const end = () => {
    drag?.end();
    drag = null;
  };
  card.addEventListener("pointerdown", (event) => {
    end();
    const word = event.button === 0 && wordAt(on.tree(), event.target);
    if (!word) return;
    if (event.shiftKey) return on.attach(on.chosen(), word.id);
    on.choose(word);
    if (event.target.closest(".word")) drag = new Drag(card, on.tree, word, event);
  });
  // Else the browser takes the focus from the word that was just chosen.
  card.addEventListener("mousedown", (event) => {
    if (wordAt(on.tree(), event.target)) event.preventDefault();
  });
  // Else a finger on a word scrolls the figure. Not every browser has touch-action in SVG.
  card.addEventListener("touchstart", (event) => {
    if (event.target.closest(".word")) event.preventDefault();
  }, { passive: false });
  addEventListener("pointermove", (event) => drag?.moveTo(event));
  addEventListener("pointerup", (event) => {
    drag?.moveTo(event);
    if (drag?.target) on.attach(drag.word, drag.target.head);
    end();
  });
  addEventListener("pointercancel", end);
  addEventListener("keydown", ({ key }) => key === "Escape" && end());
}

class Drag {
  word;
  target = null; // the head that a drop would give, and the element that stands for it
  #card;
  #tree;
  #start;
  #pointer;
  #isMoving = false;

  constructor(card, tree, word, event) {
    [this.#card, this.#tree, this.word, this.#start] = [card, tree, word, event];
  }

  moveTo(event) {
    this.#pointer = event;
    const distance = Math.hypot(event.x - this.#start.x, event.y - this.#start.y);
    if (!this.#isMoving && distance > SLACK) {
      this.#isMoving = true;
      byId("root-target").hidden = false;
      this.#scrollAtEdge(performance.now());
    }
    if (this.#isMoving) this.#draw();
  }

  end() {
    this.#isMoving = false;
    byId("root-target").hidden = true;
    this.#erase();
  }

  /** Goes on while the pointer rests there. */
  #scrollAtEdge(then) {
    requestAnimationFrame(() => {
      if (!this.#isMoving) return;
      const now = performance.now();
      const frame = this.#card.querySelector(".figure");
      const { left, right } = frame.getBoundingClientRect();
      const side = (this.#pointer.x > right - EDGE) - (this.#pointer.x < left + EDGE);
      if (side) {
        frame.scrollLeft += side * SCROLL_SPEED * (now - then);
        this.#draw();
      }
      this.#scrollAtEdge(now);
    });
  }

  #erase() {
    this.#card.querySelector(".pull")?.remove();
    this.target?.element.classList.remove("target");
    this.target = null;
  }

  #draw() {
    this.#erase();
    this.target = this.#targetUnderPointer();
    this.target?.element.classList.add("target");
    const figure = this.#card.querySelector("svg");
    const toFigure = figure.getScreenCTM().inverse();
    const end = new DOMPoint(this.#pointer.x, this.#pointer.y).matrixTransform(toFigure);
    const { x, y, width } = wordElement(this.#card, this.word).getBBox();
    const start = x + width / 2;
    const bend = `${(start + end.x) / 2} ${Math.min(y, end.y) - 60}`;
    figure.append(svg("path", { class: "pull", d: `M${start} ${y}Q${bend} ${end.x} ${end.y}` }));
  }

  #targetUnderPointer() {
    const element = document.elementFromPoint(this.#pointer.x, this.#pointer.y)
      ?.closest("#root-target, #card :is(.word, .label, .text span)");
    if (element?.id === "root-target") return { head: 0, element };
    const word = wordAt(this.#tree(), element);
    if (!word || word.id === this.word.id) return null;
    if (element.matches(".label")) return word.head === 0 ? { head: 0, element } : null;
    return { head: word.id, element: wordElement(this.#card, word) };
  }
}
