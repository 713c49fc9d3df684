// The page of `nmst serve`: text in, and trees, a table or CoNLL-U out.

import { clearChoice } from "../../formats/pictures/browser/card.js";
import { byId, counted, download, html } from "../../formats/pictures/browser/elements.js";
import { CardList } from "../../formats/pictures/browser/list.js";
import { readTrees, sum } from "../../formats/pictures/browser/records.js";
import { offerZoom } from "../../formats/pictures/browser/zoom.js";
import { drawTable } from "./table.js";

const [text, model, input, confidence] = ["text", "model", "input", "confidence"].map(byId);
const list = new CardList(byId("trees"));
// Only the view in use is filled, since a long table is slow to lay out.
const VIEWS = {
  trees: () => list.show(trees),
  table: () => byId("table").replaceChildren(drawTable(trees)),
  conllu: () => byId("conllu").replaceChildren(conllu),
};
let abilities = {};
let [trees, conllu, view] = [[], "", "trees"];
let request = new AbortController();

function say(message, kind = "") {
  Object.assign(byId("summary"), { textContent: message, className: kind });
}

async function ask(route, options) {
  const response = await fetch(route, options).catch(() => null);
  if (!response?.ok) throw new Error(await response?.text() ?? "The server does not answer.");
  return response.json();
}

async function parse() {
  request.abort();
  const { signal } = request = new AbortController();
  const body = new URLSearchParams({ data: text.value, model: model.value, input: input.value });
  if (abilities[model.value]?.includes("tagger")) body.set("tagger", "");
  if (confidence.checked) body.set("confidence", "");
  say("Parsing…");
  try {
    const answer = await ask("trees", { method: "POST", body, signal });
    [trees, conllu] = [readTrees(answer), answer.result];
    const words = counted(sum(trees, (tree) => tree.words.length), "word");
    say(trees.length ? `${counted(trees.length, "sentence")} · ${words}` : "Type some text first.");
  } catch (error) {
    if (signal.aborted) return;
    [trees, conllu] = [[], ""];
    say(error.message, "wrong");
  }
  showView(view);
}

function showView(name) {
  view = name;
  clearChoice();
  list.show([]);
  for (const each of Object.keys(VIEWS)) {
    byId(each).hidden = each !== view || !trees.length;
    byId(`view-${each}`).setAttribute("aria-pressed", each === view);
  }
  byId("views").hidden = byId("download").hidden = !trees.length;
  byId("zoom").hidden = byId("trees").hidden;
  VIEWS[view]();
}

function offerInputs() {
  const tokenizes = abilities[model.value].includes("tokenizer");
  for (const option of input.options) {
    option.disabled = !tokenizes && option.value.includes("tokenizer");
  }
  if (input.selectedOptions[0].disabled) input.value = "horizontal";
}

async function offerModels() {
  abilities = (await ask("models")).models;
  model.append(...Object.keys(abilities).map((value) => html("option", { value }, [value])));
  offerInputs();
}

for (const name of Object.keys(VIEWS)) {
  byId(`view-${name}`).addEventListener("click", () => showView(name));
}
model.addEventListener("change", offerInputs);
for (const control of [model, input, confidence]) {
  control.addEventListener("change", () => text.value.trim() && parse());
}
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) parse();
});
byId("parse").addEventListener("click", parse);
byId("download").addEventListener("click", () => download(new Blob([conllu]), "parsed.conllu"));
offerZoom(byId("zoom"));
offerModels().catch((error) => say(error.message, "wrong"));
