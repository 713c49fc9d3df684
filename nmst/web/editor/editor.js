// The page of `nmst edit`. It keeps no edit of its own: each goes to the process at once.

import { recalled, remember } from "../../formats/pictures/browser/address.js";
import { byId, counted, download } from "../../formats/pictures/browser/elements.js";
import { document, ResizeObserver } from "../../formats/pictures/browser/globals.js";
import { doubtOf, readTree } from "../../formats/pictures/browser/records.js";
import {
  markChosen,
  reveal,
  spotlight,
  wordAfterKey,
  wordElement,
} from "../../formats/pictures/browser/sentence.js";
import { offerZoom } from "../../formats/pictures/browser/zoom.js";
import { watchPointer } from "./dragging.js";
import { showFileStatus } from "./file_status.js";
import { currentGesture, haltGesture, isHalted } from "./gestures.js";
import { Inspector } from "./inspector.js";
import { isField, watchKeys } from "./keys.js";
import { notify } from "./notice.js";
import { inTurn, isBusy, post, Refusal } from "./requests.js";
import { drawSentenceCard } from "./sentence_card.js";
import { SentenceList } from "./sentence_list.js";

const POLL_MS = 1500;
const EDITS = ["correct", "check", "split", "join"]; // they are about the sentence as it was seen

const [card, order, reparse, finder] = ["card", "order", "reparse", "find"].map(byId);
const inspector = new Inspector(correct, () => choose(chosen));
const list = new SentenceList((position) => act("open", { position }));
const versions = new Map(); // of each sentence, as it was last shown
let sentence, tree, chosen, file;
let renumberings = 0; // how often words or sentences have got new numbers
let orderGesture = 0; // the one that chose the order

// Asking the process.

/** `on.answer()` runs before the answer is shown, `on.shown()` after it, or else `on.refusal()`. */
function act(action, given = {}, on = {}) {
  const gesture = currentGesture();
  const mustStop = () => action !== "correct" && isHalted(gesture);
  if (mustStop()) return;
  if (action !== "correct") inspector.commit();
  notify();
  const numbering = renumberings;
  inTurn(async () => {
    if (mustStop()) return;
    if (EDITS.includes(action) && numbering !== renumberings) {
      notify("the words had just got new numbers, so that was not done", "wrong");
      return on.refusal?.();
    }
    const position = "position" in given ? given.position : sentence?.position;
    const settings = { order: order.value, reparse: reparse.value };
    const asked = { ...settings, position, version: versions.get(position), ...given };
    try {
      const answer = await (await post(action, asked)).json();
      on.answer?.();
      show(answer);
      on.shown?.();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.kind === "outdated") show(await (await post("open", asked)).json());
      showRefusal(error);
      on.refusal?.();
    }
  });
}

function showRefusal({ message, kind }) {
  notify(message, "wrong");
  if (kind === "disk") showFile({ ...file, changedOnDisk: true });
}

function correct(subject, kind, value = "") {
  const gesture = currentGesture();
  act("correct", { ...subject, kind, value }, {
    answer: () => inspector.markAccepted(kind, value),
    shown: () => commentOn(sentence.words[subject.word - 1], kind),
    refusal: () => {
      haltGesture();
      inspector.markRefused(kind, value, gesture === currentGesture());
    },
  });
}

/** Says what the user should know of a correction that was made. */
function commentOn(word, kind) {
  const question = word?.questions[kind];
  const [own, likeliest] = word?.labels ?? [];
  if (question) {
    haltGesture();
    notify(question, "doubtful");
  } else if (word?.staleDeps && ["head", "deprel"].includes(kind)) {
    notify("DEPS has not followed this arc; please correct it", "doubtful");
  } else if (tree.counts.changed) {
    notify(`${counted(tree.counts.changed, "other arc")} changed to fit, shown in blue`, "changed");
  } else if (
    kind === "head" && !word.labelFollowsHead && likeliest?.probability > own.probability
  ) {
    notify(`the label is still ${own.label}; with this head the model prefers ${likeliest.label}`);
  }
}

/** Looks for what changes while the page is idle: the order, and the file on disk. */
async function poll() {
  const before = file;
  if (before && !isBusy() && !document.hidden) {
    const asked = { order: order.value, position: sentence.position };
    const answer = await post("status", asked).then((response) => response.json(), () => null);
    const isCurrent = answer && file === before && !isBusy();
    if (isCurrent && JSON.stringify(answer.file) !== JSON.stringify(file)) showFile(answer.file);
    if (before.isChecking && !file.isChecking) showFindings();
  }
  setTimeout(poll, POLL_MS);
}

/** Goes to the likeliest error, unless the user has started to work while it was looked for. */
function showFindings() {
  if (orderGesture === currentGesture()) act("open", { position: null });
  else if (!isField(document.activeElement)) act("open");
}

function exportChecked() {
  inspector.commit();
  const name = `${byId("name").textContent.replace(/\.conll.*$/, "")}.checked.conllu`;
  inTurn(async () => download(await (await post("checked", {})).blob(), name)).catch(showRefusal);
}

// Showing its answers.

function show(answer) {
  const isSame = answer.sentence.position === sentence?.position;
  const hasOtherWords = isSame && answer.sentence.words.length !== sentence.words.length;
  if (hasOtherWords || (file && file.total !== answer.file.total)) renumberings++;
  showSentence(answer.sentence, answer.file.rank, isSame);
  showFile(answer.file, true);
  if (answer.news) notify(answer.news, "doubtful");
  if (answer.step) {
    notify(answer.step, "changed");
    inspector.dropRefused();
  }
  const wanted = answer.word ?? (isSame ? chosen.id : firstToLookAt());
  choose(tree.words[wanted - 1] ?? tree.words.at(-1), !isField(document.activeElement));
  inspector.markChanged(answer.field);
}

function showFile(next, follows = false) {
  file = next;
  showFileStatus(file, order.value);
  list.show(file, order.value, follows);
}

function showSentence(next, rank, isSame) {
  const { scrollLeft, scrollTop } = card.querySelector(".figure") ?? {};
  [sentence, tree] = [next, readTree(next.fields, next.tree)];
  versions.set(sentence.position, sentence.version);
  remember({ sentence: sentence.position + 1 });
  const place = order.value !== "file" && `no. ${rank + 1} in the list`;
  const join = (forward) => act("join", { position: sentence.position, forward });
  card.replaceChildren(...drawSentenceCard(sentence, tree, place, join));
  if (isSame) card.querySelector(".figure").scrollTo(scrollLeft, scrollTop);
  byId("model").textContent = `with ${sentence.model}`;
  byId("check").textContent = sentence.checked ? "Take the check back" : "✓ Checked, go on";
}

function firstToLookAt() {
  const mostDoubtful = tree.words.reduce((a, b) => doubtOf(b) > doubtOf(a) ? b : a);
  return (tree.notes[0]?.word ?? mostDoubtful).id;
}

function choose(word, takesFocus = true) {
  chosen = word;
  markChosen(card, word);
  spotlight(card, word);
  if (takesFocus) wordElement(card, word).focus({ preventScroll: true });
  inspector.show(sentence, tree, word);
  reveal(card, word);
}

// What the user can do.

function change(kind, value = "", word = chosen) {
  inspector.commit();
  correct({ position: sentence.position, word: word.id }, kind, String(value));
}

function chooseNextDoubtful() {
  const doubtful = tree.words.filter((word) => word.doubtful || word.noted);
  choose(doubtful.find((word) => word.id > chosen.id) ?? doubtful[0] ?? chosen);
}

function takeHead(number) {
  const offer = sentence.words[chosen.id - 1].heads[number];
  if (offer) change("head", offer.head);
}

/** In a narrow window the list and the word's fields share one place. */
function showList(isShown) {
  document.body.classList.toggle("list-shown", isShown);
  byId("show-list").setAttribute("aria-pressed", isShown);
}

function focusField(id) {
  showList(id === "find");
  byId(id).focus();
  if (id === "find") finder.select();
}

// By the id of the button.
const commands = {
  previous: () => act("step", { forward: false }),
  next: () => act("step", { forward: true }),
  check: () => act("check", { position: sentence.position, checked: !sentence.checked }),
  keep: () => change("keep", chosen.kept ? "no" : "yes"),
  join: () => change("join"),
  group: () => change("group"),
  dissolve: () => change("dissolve"),
  start: () => act("split", { position: sentence.position, word: chosen.id }),
  undo: () => act("undo"),
  redo: () => act("redo"),
  save: () => act("save"),
  load: () => act("load"),
  export: exportChecked,
  "show-list": () => showList(!document.body.classList.contains("list-shown")),
};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);

// A key that is held down, like a double click, must not act on what has not yet been seen.
const once = (command) => (event) => event.repeat || command();
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".once")) event.stopPropagation();
}, true);

const keys = {
  d: chooseNextDoubtful,
  n: commands.next,
  p: commands.previous,
  c: once(commands.check),
  k: once(commands.keep),
  j: once(commands.join),
  g: once(commands.group),
  v: once(commands.dissolve),
  b: once(commands.start),
  "/": () => focusField("find"),
};
for (const number of [1, 2, 3, 4]) keys[number] = once(() => takeHead(number));
// A field's key is the one that its label shows.
for (const key of byId("inspector").querySelectorAll("label kbd")) {
  keys[key.textContent.toLowerCase()] = () => focusField(key.closest("label").control.id);
}
const controlKeys = {
  z: commands.undo,
  "shift+z": commands.redo,
  y: commands.redo,
  s: commands.save,
};
watchKeys(keys, controlKeys, (key) => {
  const word = tree && wordAfterKey(tree, chosen, key);
  if (word) choose(word);
  return Boolean(word);
});

watchPointer(card, {
  tree: () => tree,
  chosen: () => chosen,
  choose,
  attach: (word, head) => change("head", head, word),
});

for (const field of ["split", "words"].map(byId)) {
  field.addEventListener("focus", () => {
    if (!field.hasAttribute("aria-invalid")) notify(field.closest("label").title);
  });
}
finder.addEventListener("keydown", ({ key, isComposing }) => {
  if (isComposing || !["Enter", "Escape"].includes(key)) return;
  if (key === "Enter" && finder.value.trim()) act("find", { text: finder.value });
  showList(false);
  choose(chosen);
});
order.addEventListener("change", () => {
  remember({ order: order.value !== "doubt" && order.value });
  orderGesture = currentGesture();
  choose(chosen); // which takes the keyboard from the menu
  act("open", { position: null });
});
reparse.addEventListener("change", () => {
  remember({ reparse: reparse.value !== "own" && reparse.value });
  choose(chosen);
  act("open");
});
addEventListener("beforeunload", (event) => {
  inspector.commit();
  if (isBusy()) event.preventDefault();
});
new ResizeObserver(() => chosen && reveal(card, chosen)).observe(card);

const view = recalled();
order.value = ["check", "file"].includes(view.order) ? view.order : "doubt";
reparse.value = ["all", "nothing"].includes(view.reparse) ? view.reparse : "own";
offerZoom(byId("zoom"), view.zoom, (apply, zoom) => {
  apply();
  remember({ zoom: zoom === "1" ? "" : zoom });
});
if (view.sentence) orderGesture = -1; // a reload stays where it was
act("open", { position: view.sentence - 1 });
poll();
