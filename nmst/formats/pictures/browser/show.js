// The page of `nmst show`: all trees of some files, to search and sort.

import { recalled, remember } from "./address.js";
import { byId } from "./elements.js";
import { document, history, scrollTo } from "./globals.js";
import { CardList } from "./list.js";
import { doubtOf, readTrees } from "./records.js";
import { Search } from "./search.js";
import { offerZoom } from "./zoom.js";

// Larger keys come first. Each is taken from the best of a sentence's trees, so they stay together.
const SORT_KEYS = {
  notes: (tree) => -(tree.notes[0]?.number ?? Number.MAX_SAFE_INTEGER),
  file: () => 0,
  doubt: (tree) => tree.doubt,
  weakest: (tree) => tree.words.reduce((most, word) => Math.max(most, doubtOf(word)), 0),
  errors: (tree) => tree.counts.wrong,
};
const SCROLL_REST_MS = 150; // browsers limit how often the address may change

const trees = readTrees(JSON.parse(byId("data").textContent));
const orderMenu = byId("order");
const list = new CardList(document.querySelector("main"));
const search = new Search(list, onChange);
let scrollTimer;

function refresh(place) {
  const keys = new Map(trees.map((tree) => [tree, SORT_KEYS[orderMenu.value](tree.best)]));
  scrollTo(0, 0);
  search.run(trees.toSorted((a, b) => keys.get(b) - keys.get(a)), { first: place?.index });
  if (place) list.place = place;
}

function onChange() {
  refresh();
  rememberView();
}

function rememberView() {
  const { index, top } = list.place;
  remember({
    search: byId("search").value,
    order: orderMenu.selectedIndex ? orderMenu.value : "",
    place: globalThis.scrollY ? `${index}_${top}` : "",
  });
}

function recallView() {
  const view = recalled();
  byId("search").value = view.search ?? "";
  orderMenu.value = view.order;
  if (!orderMenu.value) orderMenu.selectedIndex = 0;
  const [, index, top] = view.place?.match(/^(\d+)_(-?\d+)$/) ?? [];
  refresh(index && { index: Number(index), top: Number(top) });
}

/** Leaves only those orders, and those items of the legend, that these trees have a use for. */
function offerWhatApplies() {
  const anyWord = (state) => trees.some((tree) => tree.words.some((word) => word[state]));
  const hasConfidence = trees.some((tree) => tree.hasConfidence);
  const hasGold = trees.some((tree) => tree.hasGold);
  const orders = {
    notes: anyWord("noted"),
    doubt: hasConfidence || trees.some((tree) => tree.probability !== null),
    weakest: hasConfidence,
    errors: hasGold,
  };
  for (const [name, applies] of Object.entries(orders)) {
    if (!applies) orderMenu.querySelector(`[value="${name}"]`).remove();
  }
  orderMenu.hidden = orderMenu.length === 1;
  const legend = {
    doubtful: hasConfidence,
    wrong: hasGold,
    gold: hasGold,
    changed: anyWord("changed"),
    kept: anyWord("kept"),
  };
  for (const item of document.querySelectorAll("#legend li")) item.hidden = !legend[item.className];
}

orderMenu.addEventListener("input", onChange);
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberView, SCROLL_REST_MS);
});
addEventListener("hashchange", recallView);
history.scrollRestoration = "manual";
offerZoom(byId("zoom"), recalled().zoom, (apply, zoom) => {
  const place = list.place;
  apply();
  list.place = place;
  remember({ zoom: zoom === "1" ? "" : zoom });
});
list.followInTabOrder(byId("zoom").lastChild);
offerWhatApplies();
recallView();
if (!trees.length) byId("hint").textContent = "There is nothing to show.";
