// What to tell a reader whose search has found nothing.

import { featuresOf, folded, parseQuery } from "./query.js";

const MOST_LISTED = 20;
const EXAMPLES = "Try kite, lemma:kite, upos:VERB, deprel:obl, Number=Plur or id:s1.";

export function hintFor(terms, trees) {
  const finds = (term) => trees.some((tree) => term.matchesIn(tree).length);
  const failed = terms.find((term) => !finds(term));
  if (!failed) return "Each term is found, but no sentence has them all.";
  const words = trees.flatMap((tree) => tree.words);
  const advice = {
    id: () => idAdvice(trees),
    file: () => "file: chooses among several files by a part of the name.",
    text: () => textAdvice(failed.text, finds),
    words: () => wordAdvice(failed.conditions, words),
  }[failed.kind]();
  return `Nothing matches ${failed.written}. ${advice}`;
}

function idAdvice(trees) {
  const example = trees.find((tree) => tree.id)?.id;
  if (!example) return "These sentences have no sent_id.";
  return `id: needs a whole sent_id in its own case, such as ${example}.`;
}

/** The text may be a tag, a label, a lemma, or a feature written with a colon. */
function textAdvice(text, finds) {
  const guesses = ["upos", "deprel", "xpos", "lemma", "gloss"].map((name) => `${name}:${text}`);
  guesses.push(text.replace(":", "="));
  const guess = guesses.find((query) => parseQuery(query).every(finds));
  return guess ? `Did you mean ${guess}?` : EXAMPLES;
}

function wordAdvice(conditions, words) {
  const failed = conditions.find((condition) => !words.some(condition.fits));
  if (!failed) return "No one word has all of that.";
  if (failed.kind === "state") return `No such word is ${failed.name}.`;
  if (failed.kind === "feature") return featureAdvice(failed.names, words);
  const values = commonest(words.flatMap((word) => failed.fields.map((field) => word[field])));
  if (!values) return `No word here has a value for ${failed.name}:.`;
  if (["upos", "xpos", "tag", "deprel"].includes(failed.name)) return `Values here: ${values}.`;
  return `${failed.name}: needs the whole value. Without it, any part of the text is found.`;
}

function featureAdvice(names, words) {
  const features = words.flatMap(featuresOf);
  const advice = [];
  for (const name of names) {
    const given = features.filter(([each]) => folded(each) === name);
    if (!given.length) {
      const known = commonest(features.map(([each]) => each));
      return known ? `Features here: ${known}.` : "No word here has features.";
    }
    advice.push(`Values of ${given[0][0]} here: ${commonest(given.map(([, value]) => value))}.`);
  }
  return advice.join(" ");
}

function commonest(values) {
  const counts = new Map();
  for (const value of values) {
    if (value && value !== "_") counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const sorted = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const listed = sorted.slice(0, MOST_LISTED).join(", ");
  return sorted.length > MOST_LISTED ? `${listed} and more` : listed;
}
