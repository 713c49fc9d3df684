// The line that says what became of the last action.

import { byId } from "../../formats/pictures/browser/elements.js";

/** With a capital and a full stop, which the process leaves out. */
export function asSentence(text) {
  const stop = /[.?]$/.test(text) ? "" : ".";
  return text[0].toUpperCase() + text.slice(1) + stop;
}

/** `kind` is the class that gives the colour. No text clears the line. */
export function notify(text = "", kind = "") {
  byId("notice").textContent = text && asSentence(text);
  byId("notice-line").className = text && kind;
}
