// The page of `nmst serve`: text in, and trees, a table or CoNLL-U out.

import { byId, download, html } from "../../formats/pictures/browser/elements.js";
import { getSelection, scrollTo } from "../../formats/pictures/browser/globals.js";
import { CardList } from "../../formats/pictures/browser/list.js";
import { readTrees } from "../../formats/pictures/browser/records.js";
import { Search } from "../../formats/pictures/browser/search.js";
import { offerZoom } from "../../formats/pictures/browser/zoom.js";
import { modelWarnings, parameters, refreshModels, watchForm } from "./form.js";
import { ask, Unreachable } from "./requests.js";
import { drawTable } from "./table.js";

const VIEWS = ["trees", "table", "conllu"];
const LEAST_TIMEOUT_SECONDS = 30;
const SLOWEST_CHARACTERS_PER_SECOND = 1000; // as with a pretrained encoder
const RETRY_MS = 3000;
const CONLLU_BLOCK = /(?:[^\n]*\n){1,200}/g; // lines that are laid out together

const list = new CardList(byId("cards"));
const search = new Search(list, () => showView(view === "conllu" ? "trees" : view));
let trees = [];
let conllu = "";
let view = "trees";
let request = new AbortController();
let retryTimer;

function say(message, kind = "") {
  Object.assign(byId("summary"), { textContent: message, className: kind });
}

function sayFailure(error) {
  say(trees.length ? `${error.message} The last result is kept below.` : error.message, "wrong");
  if (error instanceof Unreachable) awaitServer();
}

/** Asks for the models until the server is back. */
function awaitServer() {
  clearTimeout(retryTimer);
  const sayBack = () =>
    byId("summary").matches(".wrong") && say("The server is back: parse again.");
  retryTimer = setTimeout(() => refreshModels().then(sayBack, awaitServer), RETRY_MS);
}

async function parse() {
  request.abort();
  clearTimeout(retryTimer);
  request = new AbortController();
  const { signal } = request;
  const length = byId("text").value.trim().length;
  if (!length) return say("Type some text first.");
  say("Parsing…");
  try {
    await refreshModels();
    const seconds = LEAST_TIMEOUT_SECONDS + Math.floor(length / SLOWEST_CHARACTERS_PER_SECOND);
    const { json } = await ask("trees", seconds, { method: "POST", body: parameters(), signal });
    showResult(json);
  } catch (error) {
    if (!signal.aborted) sayFailure(error);
  }
}

function showResult(answer) {
  trees = readTrees(answer);
  conllu = answer.result;
  const warnings = [...modelWarnings(), ...answer.warnings];
  byId("warnings").replaceChildren(...warnings.map((w) => html("p", { class: "doubtful" }, [w])));
  byId("used-model").textContent = `Parsed with ${answer.models.join(", ")}`;
  byId("search").value = "";
  showView(view);
}

function showView(name) {
  view = name;
  for (const each of VIEWS) byId(`view-${each}`).setAttribute("aria-pressed", each === view);
  byId("controls").hidden = !trees.length;
  byId("zoom").hidden = view !== "trees" || !trees.length;
  byId("conllu").hidden = view !== "conllu" || !trees.length;
  // The list starts again from its top, which is just below the bar.
  const top = byId("text").closest("header").offsetHeight;
  if (globalThis.scrollY > top) scrollTo(0, top);
  say("");
  if (view === "conllu") byId("search").value = "";
  search.run(trees, view === "table" ? { draw: drawTable } : {});
  byId("conllu").replaceChildren();
  if (view === "conllu") showConllu();
}

function showConllu() {
  list.show([]);
  const blocks = conllu.match(CONLLU_BLOCK) ?? [];
  byId("conllu").append(...blocks.map((block) => html("div", {}, [block])));
}

async function copy() {
  try {
    await navigator.clipboard.writeText(conllu);
    byId("copy").textContent = "Copied";
    setTimeout(() => byId("copy").textContent = "Copy", 1500);
  } catch { // browsers allow it only on localhost and with HTTPS
    showView("conllu");
    getSelection().selectAllChildren(byId("conllu"));
    say("The CoNLL-U is selected: press Ctrl+C to copy it.");
  }
}

for (const name of VIEWS) byId(`view-${name}`).addEventListener("click", () => showView(name));
byId("parse").addEventListener("click", parse);
byId("copy").addEventListener("click", copy);
byId("download").addEventListener("click", () => download(new Blob([conllu]), "parsed.conllu"));
addEventListener("focus", () => refreshModels().catch(awaitServer));
offerZoom(byId("zoom"));
list.followInTabOrder(byId("zoom").lastChild);
watchForm(parse);
if (byId("text").value.trim()) parse();
else refreshModels().catch(sayFailure);
