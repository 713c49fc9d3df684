// The page of `nmst edit`. It keeps no edit of its own: each goes to the process at once.

import { recalled, remember } from "../../formats/pictures/browser/address.js";
import {
  badge,
  byId,
  counted,
  download,
  html,
  isolated,
} from "../../formats/pictures/browser/elements.js";
import { document } from "../../formats/pictures/browser/globals.js";
import { pictureButtons } from "../../formats/pictures/browser/pictures.js";
import { doubtOf, readTree } from "../../formats/pictures/browser/records.js";
import {
  drawSentence,
  markChosen,
  reveal,
  spotlight,
  wordAfterKey,
  wordElement,
} from "../../formats/pictures/browser/sentence.js";
import { offerZoom } from "../../formats/pictures/browser/zoom.js";
import { watchPointer } from "./dragging.js";
import { Inspector, suggest } from "./inspector.js";
import { watchKeys } from "./keys.js";
import { showOverview } from "./sentence_list.js";
import { inTurn, isBusy, post, Refusal } from "./requests.js";

const GLANCE_MS = 1500;

const [card, order, parseAgain, finder] = ["card", "order", "parse-again", "find"].map(byId);
const inspector = new Inspector(correct, () => choose(chosen));
const versions = new Map(); // of each sentence, as it was last shown
let sentence, tree, chosen, glanceTimer;
let gesture = 0; // counts key presses and clicks, as each begins
let refusedIn = -1;

function notify(text, kind = "") {
  byId("notice").textContent = text &&
    `${text[0].toUpperCase()}${text.slice(1).replace(/(?<![.?])$/, ".")}`;
  byId("notice-line").className = kind;
  byId("load").hidden = true;
}

/** Resolves to the answer, or to nothing if it was refused. */
function act(action, given = {}) {
  // A click or key that began before a value was refused must not go on as if it had been taken.
  const askedIn = gesture;
  const isHasty = () => !["correct", "glance"].includes(action) && askedIn <= refusedIn;
  if (isHasty()) return;
  if (action !== "correct" && action !== "glance") inspector.commit();
  if (action !== "glance") notify("");
  return inTurn(async () => {
    if (isHasty()) return;
    const position = "position" in given ? given.position : sentence?.position;
    const asked = { order: order.value, position, version: versions.get(position), ...given };
    try {
      const answer = await (await post(action, asked)).json();
      show(answer);
      return answer;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (action === "correct") refusedIn = gesture;
      if (error.kind === "outdated") show(await (await post("open", asked)).json());
      notify(error.message, "wrong");
      byId("load").hidden = error.kind !== "disk";
    }
  });
}

async function correct(subject, column, value) {
  const answer = await act("correct", {
    ...subject,
    column,
    value,
    parseAgain: parseAgain.checked,
  });
  if (!answer) return inspector.markRefused(column, value);
  if (byId("notice").textContent) return;
  const known = [...byId("known-labels").options].some((option) => option.value === value.trim());
  if (column === "deprel" && value.trim() && !known) {
    notify(`the model has never seen the label ${value}`, "doubtful");
  } else if (tree.counts.changed) {
    notify(
      `the parser changed ${counted(tree.counts.changed, "arc")} to fit, shown in blue`,
      "changed",
    );
  }
}

function show(answer) {
  if (answer.labels) suggest("known-labels", answer.labels);
  if (answer.news) notify(answer.news, "doubtful");
  if (answer.sentence) showSentence(answer.sentence, answer.file);
  showOverview(answer.file, sentence.position, (position) => act("open", { position }));
  clearTimeout(glanceTimer);
  if (answer.file.weighed < answer.file.total) glanceTimer = setTimeout(act, GLANCE_MS, "glance");
}

function showSentence(next, file) {
  const isSame = next.position === sentence?.position;
  const { scrollLeft, scrollTop } = card.querySelector(".figure") ?? {};
  [sentence, tree] = [next, readTree(next.fields, next.tree)];
  versions.set(next.position, next.version);
  remember({ sentence: next.position + 1 });
  card.replaceChildren(drawHeading(file), ...drawSentence(tree));
  if (isSame) card.querySelector(".figure").scrollTo(scrollLeft, scrollTop);
  byId("check").textContent = next.checked ? "Take the check back" : "✓ Checked, go on";
  const weakest = tree.words.reduce((a, b) => doubtOf(b) > doubtOf(a) ? b : a);
  const isTyping = document.activeElement.matches("select, input:not([type=checkbox])");
  choose(isSame && tree.words[chosen.id - 1] || weakest, !isTyping);
  if (next.problem) {
    notify(`in the file, ${next.problem}. The parser has mended the tree that you see`, "doubtful");
  }
}

function drawHeading(file) {
  const { doubtful } = tree.counts;
  return html("div", { class: "row" }, [
    html("h2", {}, [`Sentence ${tree.number}`]),
    tree.id && tree.id !== String(tree.number) && isolated(tree.id),
    order.value === "doubt" && html("span", {}, [`no. ${file.rank + 1} by doubt`]),
    sentence.checked && badge("gold", "✓ checked"),
    doubtful && badge("doubtful", `${doubtful} doubtful`),
    sentence.guess && badge("", "parsed just now, not yet in the file"),
    sentence.unsaved && badge("changed", "not yet saved"),
    pictureButtons(tree),
  ]);
}

function choose(word, takesFocus = true) {
  chosen = word;
  markChosen(card, word);
  spotlight(card, word);
  reveal(card, word);
  if (takesFocus) wordElement(card, word).focus({ preventScroll: true });
  inspector.show(sentence, tree, word);
}

function change(column, value, word = chosen) {
  inspector.commit();
  correct({ position: sentence.position, word: word.id }, column, String(value));
}

function nextDoubtful() {
  const doubtful = tree.words.filter((word) => word.doubtful);
  choose(doubtful.find((word) => word.id > chosen.id) ?? doubtful[0] ?? chosen);
}

function takeHead(number) {
  const offer = sentence.offers[chosen.id - 1].heads[number];
  if (offer) change("head", offer[0]);
}

function exportChecked() {
  inspector.commit();
  const name = `${byId("name").textContent.replace(/\.conll.*$/, "")}.checked.conllu`;
  inTurn(async () => download(await (await post("checked", {})).blob(), name))
    .catch((error) => notify(error.message, "wrong"));
}

const commands = {
  previous: () => act("step", { forward: false }),
  next: () => act("step", { forward: true }),
  // A key that is held down must not approve sentences unseen.
  check: (event) =>
    event.repeat || act("check", { position: sentence.position, checked: !sentence.checked }),
  keep: () => change("keep", chosen.kept ? "no" : "yes"),
  undo: () => act("undo"),
  redo: () => act("redo"),
  save: () => act("save"),
  load: () => act("load"),
  export: exportChecked,
};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);

const fieldKeys = {
  h: "head",
  l: "deprel",
  t: "upos",
  x: "xpos",
  m: "lemma",
  f: "feats",
  "/": "find",
};
watchKeys(
  {
    ...Object.fromEntries(
      Object.entries(fieldKeys).map(([key, id]) => [key, () => byId(id).focus()]),
    ),
    ...Object.fromEntries([1, 2, 3, 4].map((number) => [number, () => takeHead(number)])),
    d: nextDoubtful,
    k: commands.keep,
    c: commands.check,
    n: commands.next,
    p: commands.previous,
  },
  { z: commands.undo, "shift+z": commands.redo, y: commands.redo, s: commands.save },
  (key) => {
    const word = tree && wordAfterKey(tree, chosen, key);
    if (word) choose(word);
    return Boolean(word);
  },
);
watchPointer(card, {
  tree: () => tree,
  chosen: () => chosen,
  choose,
  attach: (word, head) => change("head", head.id, word),
});

for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => gesture++, true);
// A screen reader clicks with neither.
addEventListener("click", ({ detail }) => detail || gesture++, true);

finder.addEventListener("keydown", ({ key }) => {
  if (key === "Enter" && finder.value.trim()) act("find", { text: finder.value });
  if (key === "Enter" || key === "Escape") choose(chosen);
});
order.addEventListener("change", () => {
  remember({ order: order.value === "file" && "file" });
  act("open", { position: null });
});
parseAgain.addEventListener("change", () => remember({ parse: !parseAgain.checked && "no" }));
addEventListener("beforeunload", (event) => {
  inspector.commit();
  if (isBusy()) event.preventDefault();
});

const view = recalled();
order.value = view.order === "file" ? "file" : "doubt";
parseAgain.checked = view.parse !== "no";
offerZoom(byId("zoom"), view.zoom, (apply, zoom) => {
  apply();
  remember({ zoom: zoom === "1" ? "" : zoom });
});
act("open", { position: view.sentence - 1 });
