// The list of all sentences. Only the rows in view are fetched and drawn, so any length will do.

import { badge, byId, counted, html, isolated } from "../../formats/pictures/browser/elements.js";
import { ResizeObserver } from "../../formats/pictures/browser/globals.js";
import { post } from "./requests.js";

const ROW_HEIGHT = 28; // pixels
const SPARE_ROWS = 20; // on either side of those in view

export class SentenceList {
  #frame = byId("listed");
  #rows = byId("rows");
  #drawn = new Map(); // by what a row shows, so that a click is not lost to a redrawing
  #order;
  #rank = 0; // of the current sentence
  #isFetching = false;
  #isStale = false;

  /** `open(position)` goes to a sentence. */
  constructor(open) {
    this.#frame.addEventListener("scroll", () => this.#fetchRows());
    this.#rows.addEventListener("click", ({ target }) => {
      const row = target.closest("button");
      if (row) open(Number(row.dataset.position));
    });
    new ResizeObserver(() => {
      this.#scrollToCurrent();
      this.#fetchRows();
    }).observe(this.#frame);
  }

  /** Unless `follows`, a list that was scrolled away from the current sentence stays there. */
  show({ total, rank }, order, follows) {
    const wasInView = this.#isCurrentInView();
    [this.#order, this.#rank] = [order, rank];
    this.#rows.style.height = `${total * ROW_HEIGHT}px`;
    if (follows || wasInView) this.#scrollToCurrent();
    this.#fetchRows();
  }

  #isCurrentInView() {
    const top = this.#rank * ROW_HEIGHT - this.#frame.scrollTop;
    return top >= 0 && top + ROW_HEIGHT <= this.#frame.clientHeight;
  }

  #scrollToCurrent() {
    if (this.#isCurrentInView()) return;
    this.#frame.scrollTop = this.#rank * ROW_HEIGHT - this.#frame.clientHeight / 3;
  }

  /** One request at a time. What changes meanwhile is fetched after it. */
  async #fetchRows() {
    this.#isStale = true;
    if (this.#isFetching || !this.#order) return;
    this.#isFetching = true;
    while (this.#isStale) {
      this.#isStale = false;
      const first = Math.max(Math.floor(this.#frame.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
      const count = Math.ceil(this.#frame.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
      // If the process has stopped, the next action says so.
      const response = await post("rows", { order: this.#order, first, count }).catch(() => null);
      const answer = await response?.json().catch(() => null);
      if (answer) this.#draw(answer.rows, first);
    }
    this.#isFetching = false;
  }

  #draw(rows, first) {
    const wanted = new Map();
    rows.forEach((row, index) => {
      const rank = first + index;
      const key = JSON.stringify([row, rank, this.#order]);
      const element = this.#drawn.get(key) ?? drawRow(row, rank, this.#order);
      element.setAttribute("aria-current", rank === this.#rank);
      wanted.set(key, element);
    });
    for (const [key, element] of this.#drawn) if (!wanted.has(key)) element.remove();
    [...wanted.values()].forEach((element, index) => {
      const standing = this.#rows.children[index] ?? null;
      if (standing !== element) this.#rows.insertBefore(element, standing);
    });
    this.#drawn = wanted;
  }
}

function drawRow(row, rank, order) {
  const attributes = { "data-position": row.position, title: row.text, tabindex: -1 };
  const element = html("button", attributes, [
    html("small", {}, [String(row.position + 1)]),
    isolated(row.text),
    editMark(row),
    stateMark(row, order),
  ]);
  Object.assign(element.style, { top: `${rank * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  return element;
}

function editMark({ edited, unsaved }) {
  if (unsaved) return mark("changed", "✎", "Edited, and not yet saved");
  return edited && mark("", "✎", "Edited and saved");
}

function stateMark({ checked, findings, expectedErrors }, order) {
  if (checked) return mark("gold", "✓", "Checked");
  if (order === "check") {
    return findings && mark("wrong", String(findings), counted(findings, "likely error"));
  }
  if (expectedErrors < 0) return null;
  const kind = expectedErrors < 0.5 ? "" : "doubtful";
  return mark(kind, expectedErrors.toFixed(1), "Wrong arcs that the model expects");
}

function mark(kind, text, title) {
  return Object.assign(badge(kind, text), { title });
}
