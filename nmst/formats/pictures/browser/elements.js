// Making elements. Children that are strings become text nodes, so users' text is never parsed.

import { document } from "./globals.js";

const LONGEST_FIELD = 40;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

export function html(name, attributes, children = []) {
  return filled(document.createElement(name), attributes, children);
}

export function svg(name, attributes, children = []) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** The names whose values are true, as a class attribute. */
export function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

/** The states that any of the words is in, as a class attribute. */
export function states(...words) {
  const any = (state) => words.some((word) => word[state]);
  return ["doubtful", "changed", "kept", "noted", "wrong"].filter(any).join(" ");
}

/** Rounded down, so that nothing doubtful reads as the threshold, or as 100%. */
export function percent(probability) {
  return `${Math.floor(100 * probability + 1e-9)}%`;
}

export function clipped(text) {
  const characters = Array.from(text);
  if (characters.length <= LONGEST_FIELD) return text;
  return `${characters.slice(0, LONGEST_FIELD - 1).join("")}…`;
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

export function byId(id) {
  return document.getElementById(id);
}

export function button(text, title, action, attributes = {}) {
  const element = html("button", { type: "button", title, ...attributes }, [text]);
  element.addEventListener("click", action);
  return element;
}

export function badge(kind, text) {
  return html("span", { class: `badge ${kind}` }, [text]);
}

/** Users' text, whose direction must not spill over what stands beside it. */
export function isolated(text) {
  return html("bdi", {}, [text]);
}

/** A value of FEATS, DEPS or MISC, which may go on to a new line after each `|`. */
export function breakable(text) {
  return html("bdi", {}, text.split(/(?<=\|)/).flatMap((item) => [item, html("wbr", {})]));
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
