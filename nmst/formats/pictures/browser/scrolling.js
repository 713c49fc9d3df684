// Keeping the chosen word in view, clear of the panels that stay put while the page scrolls.

import { document, getComputedStyle, scrollBy } from "./globals.js";

const MARGIN = 8; // pixels

/** The height of those elements that are pinned to an edge of the window. */
function pinnedHeight(selector) {
  const isPinned = (panel) => ["sticky", "fixed"].includes(getComputedStyle(panel).position);
  const panels = [...document.querySelectorAll(selector)].filter(isPinned);
  return panels.reduce((height, panel) => height + panel.offsetHeight, 0);
}

/** The top and bottom of the part of the window that no panel covers. */
export function uncoveredArea() {
  const top = pinnedHeight("header, .top-panel");
  const bottom = document.documentElement.clientHeight - pinnedHeight("footer, .bottom-panel");
  return { top, bottom };
}

/** The least distance to scroll down that puts a box inside an area, with a margin if it fits. */
function distanceToShow(box, area) {
  const spare = (area.bottom - area.top) - (box.bottom - box.top);
  const margin = Math.min(MARGIN, spare / 2);
  if (box.top < area.top) return box.top - area.top - margin;
  if (box.bottom > area.bottom) return box.bottom - area.bottom + margin;
  return 0;
}

/** Scrolls the page until the element is in view. */
export function scrollPageTo(element) {
  scrollBy(0, distanceToShow(element.getBoundingClientRect(), uncoveredArea()));
}

/** Scrolls a frame, and not the page, until an element inside it is in view. */
export function scrollFrameTo(frame, element) {
  const { left, top } = frame.getBoundingClientRect();
  const box = element.getBoundingClientRect();
  const start = left + frame.clientLeft;
  const end = start + frame.clientWidth;
  if (box.left < start || box.right > end) {
    frame.scrollLeft += (box.left + box.right) / 2 - (start + end) / 2;
  }
  frame.scrollTop += distanceToShow(box, { top, bottom: top + frame.clientHeight });
}

/** Scrolls its frames and the page to a word's element, and to its label too if both fit. */
export function scrollToWord(element) {
  const figure = element.closest(".figure");
  const label = figure.querySelector(`.label[data-word="${element.dataset.word}"]`);
  for (let frame = figure; frame !== document.body; frame = frame.parentElement) {
    if (getComputedStyle(frame).overflowY === "auto") scrollFrameTo(frame, element);
  }
  if (label) {
    const { top, bottom } = uncoveredArea();
    const height = element.getBoundingClientRect().bottom - label.getBoundingClientRect().top;
    if (height < Math.min(bottom - top, figure.clientHeight)) scrollPageTo(label);
  }
  scrollPageTo(element);
}

export function revealChosen() {
  const element = document.querySelector(".word.chosen");
  if (element) scrollToWord(element);
}

// A phone changes the window's height as one scrolls or types, which must not move the page.
let windowWidth = globalThis.innerWidth;
addEventListener("resize", () => {
  if (globalThis.innerWidth !== windowWidth) revealChosen();
  windowWidth = globalThis.innerWidth;
});
