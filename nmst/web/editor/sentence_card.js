// The sentence in hand: its heading, what to look out for, its tree, and its neighbours.

import { badge, button, html, isolated } from "../../formats/pictures/browser/elements.js";
import { pictureButtons } from "../../formats/pictures/browser/pictures.js";
import { drawSentence } from "../../formats/pictures/browser/sentence.js";
import { asSentence } from "./notice.js";

/** `place` says where it stands in the order. `join(forward)` joins it with a neighbour. */
export function drawSentenceCard(sentence, tree, place, join) {
  const { before, after, emptyNodes } = sentence;
  return [
    drawHeading(sentence, tree, place),
    ...sentence.warnings.map((text) =>
      html("p", { class: "warning doubtful" }, [asSentence(text)])
    ),
    ...drawSentence(tree),
    emptyNodes.length &&
    html("p", { class: "comment" }, ["Empty nodes: ", isolated(emptyNodes.join(", "))]),
    html("div", { class: "row" }, [
      before && drawNeighbour("Join previous sentence", before, () => join(false)),
      after && drawNeighbour("Join next sentence", after, () => join(true)),
    ]),
  ].filter(Boolean);
}

function drawHeading(sentence, tree, place) {
  const { doubtful } = tree.counts;
  const hasOwnId = tree.id && tree.id !== String(tree.number);
  return html("div", { class: "row" }, [
    html("h2", {}, [`Sentence ${tree.number}`]),
    hasOwnId && html("bdi", { id: "sent-id", title: tree.id }, [tree.id]),
    place && html("span", {}, [place]),
    sentence.checked && badge("gold", "✓ checked"),
    doubtful && badge("doubtful", `${doubtful} doubtful`),
    sentence.guess && badge("", "parsed just now, not yet in the file"),
    sentence.unsaved && badge("changed", "not yet saved"),
    pictureButtons(tree),
  ]);
}

function drawNeighbour(label, text, join) {
  const title = "Make one sentence of the two";
  return html("p", { class: "neighbour" }, [
    button(label, title, join, { class: "small once" }),
    isolated(text),
  ]);
}
