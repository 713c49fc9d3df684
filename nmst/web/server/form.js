// The text and the menus. What the visitor has chosen outlasts a reload, and a model that is gone.

import { byId, html } from "../../formats/pictures/browser/elements.js";
import { ask } from "./requests.js";

const STORAGE_KEY = "nmst";
const MODELS_TIMEOUT_SECONDS = 10;

const [text, model, input, confidence] = ["text", "model", "input", "confidence"].map(byId);
// The menus show something else while the server or the model cannot do what is chosen.
const chosen = { text: "", model: "", input: input.value, confidence: false, ...load() };
let listing = { models: {} };

function load() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    return {}; // the browser forbids storage
  }
}

function save() {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(chosen));
  } catch {
    // Storage is forbidden or full, and the page works without it.
  }
}

function abilities() {
  return listing.models[model.value || listing.default_model] ?? [];
}

function showInputs() {
  const tokenizes = abilities().includes("tokenizer");
  for (const option of input.options) {
    option.disabled = !tokenizes && option.value.includes("tokenizer");
  }
  input.value = chosen.input;
  if (input.selectedOptions[0].disabled) input.value = "horizontal";
}

/** Asks each time, since the server may have been started again with other models. */
export async function refreshModels() {
  const { json, headers } = await ask("models", MODELS_TIMEOUT_SECONDS, { cache: "no-store" });
  listing = json;
  const values = Object.keys(listing.models);
  if (headers.get("Detects-Language") === "true") values.unshift("");
  if (String(values) !== String([...model.options].map((option) => option.value))) {
    model.replaceChildren(...values.map((value) => html("option", { value }, [value || "Detect"])));
  }
  const fallback = values.includes("") ? "" : listing.default_model;
  model.value = values.includes(chosen.model) ? chosen.model : fallback;
  showInputs();
}

/** The form as the parameters of a request. */
export function parameters() {
  const body = new URLSearchParams({ data: text.value, model: model.value, input: input.value });
  if (abilities().includes("tagger")) body.set("tagger", "");
  if (confidence.checked) body.set("confidence", "");
  return body;
}

/** A warning if the model that was chosen is not the one in use. */
export function modelWarnings() {
  const isGone = chosen.model && chosen.model !== model.value;
  return isGone ? [`The server no longer has the model ${chosen.model}.`] : [];
}

/** `parse` is called when a menu changes, and on Ctrl+Enter. */
export function watchForm(parse) {
  text.value = chosen.text;
  input.value = chosen.input;
  confidence.checked = chosen.confidence;
  text.addEventListener("input", () => {
    chosen.text = text.value;
    save();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) parse();
  });
  for (const control of [model, input, confidence]) {
    control.addEventListener("change", () => {
      chosen[control.id] = control === confidence ? control.checked : control.value;
      save();
      showInputs();
      if (text.value.trim()) parse();
    });
  }
}
