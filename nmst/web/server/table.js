// A sentence as a table, with a row for each word.

import {
  breakable,
  classes,
  clipped,
  html,
  isolated,
  states,
} from "../../formats/pictures/browser/elements.js";
import { tokensOf } from "../../formats/pictures/browser/records.js";

const COLUMNS = {
  ID: (word) => String(word.id),
  Form: (word) => shortened(word.form),
  Lemma: (word) => shortened(word.lemma),
  UPOS: (word) => word.upos,
  XPOS: (word) => breakable(word.xpos),
  Head: (word, tree) => `${word.head} ${clipped(tree.words[word.head - 1]?.form ?? "(root)")}`,
  Label: (word) => word.label,
  Features: (word) => breakable(word.feats),
};

/** A long field is cut, and pointing at it shows the whole. */
function shortened(text) {
  const shown = clipped(text);
  return html("bdi", shown === text ? {} : { title: text }, [shown]);
}

/** `found` holds the words that a search matched. */
export function drawTable(tree, found) {
  const text = tokensOf(tree).map(({ form, space }) => clipped(form) + space).join("");
  const headings = Object.keys(COLUMNS).map((name) => html("th", { scope: "col" }, [name]));
  const rows = tree.words.map((word) => {
    const cells = Object.values(COLUMNS).map((value) => html("td", {}, [value(word, tree)]));
    const kind = `${states(word)} ${classes({ found: found.has(word) })}`;
    return html("tr", { class: kind, "data-word": word.id }, cells);
  });
  const table = html("table", {}, [
    html("thead", {}, [html("tr", {}, headings)]),
    html("tbody", {}, rows),
  ]);
  return html("article", { class: "table" }, [
    html("p", {}, [isolated(text)]),
    html("div", {}, [table]),
  ]);
}
