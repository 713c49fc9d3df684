// The language of the search box. A query is a list of terms, and a tree must match each.
//
// A term has `matchesIn(tree)`, which lists its matches. A match is a list of words, and is empty
// if it lies elsewhere, as in a comment.

import { tokensOf } from "./records.js";

const FIELDS = {
  form: ["form"],
  lemma: ["lemma"],
  upos: ["upos"],
  xpos: ["xpos"],
  tag: ["upos", "xpos"],
  deprel: ["label"],
  gloss: ["gloss"],
  translit: ["translit"],
};
const SYNONYMS = new Map([["word", "form"], ["pos", "tag"], ["label", "deprel"], [
  "rel",
  "deprel",
]]);
const STATES = ["doubtful", "wrong", "changed", "kept"];
const NAMES = [
  ...Object.keys(FIELDS),
  ...SYNONYMS.keys(),
  "feats",
  "misc",
  "id",
  "sent_id",
  "file",
];

// As in `id: s1`, or a pasted `# sent_id = s1`. Text in quotes is passed over.
const SPACED_NAME = new RegExp(`"[^"]*"|(^|\\s)(?:#\\s*)?(${NAMES.join("|")})\\s*[:=]\\s*`, "gi");
const TERM = /(?:"[^"]*"|\S)+/g;
const NAME_AND_VALUE = /^([\p{L}\d_[\]]+)([:=])(.*)$/u;

export function folded(text) {
  return text.normalize("NFC").toLowerCase();
}

export function parseQuery(text) {
  const closeUp = (found, before, name) => name ? `${before}${name}:` : found;
  const terms = text.replace(SPACED_NAME, closeUp).match(TERM) ?? [];
  return terms.map((written) => ({ written, ...parseTerm(written) }));
}

function parseTerm(written) {
  if (/^"[^"]+"$/.test(written)) return textTerm(written.slice(1, -1));
  const term = written.replace(/"([^"]+)"/g, "$1").normalize("NFC");
  const [, name = "", , value] = term.match(NAME_AND_VALUE) ?? [];
  if (["id", "sent_id"].includes(folded(name))) {
    return sentenceTerm("id", (tree) => tree.id === value || tree.best.id === value);
  }
  if (folded(name) === "file") {
    return sentenceTerm("file", (tree) => folded(tree.file ?? "").includes(folded(value)));
  }
  const joined = term.split("&").map(wordCondition);
  const conditions = joined.every(Boolean) ? joined : [wordCondition(term)];
  if (!conditions[0]) return textTerm(term);
  const fits = (word) => conditions.every((condition) => condition.fits(word));
  const wordsIn = (tree) => tree.words.filter(fits).map((word) => [word]);
  // `a=b` may be plain text, as in a formula.
  const mayBeText = conditions.length === 1 && conditions[0].kind === "feature";
  const asText = mayBeText ? textTerm(term).matchesIn : () => [];
  const matchesIn = (tree) => {
    const matches = wordsIn(tree);
    return matches.length ? matches : asText(tree);
  };
  return { kind: "words", conditions, matchesIn };
}

function sentenceTerm(kind, fits) {
  return { kind, matchesIn: (tree) => fits(tree) ? [[]] : [] };
}

/** What `name:value` or `Feature=Value` asks of a word, or nothing if the term is neither. */
function wordCondition(term) {
  const [, given, sign, value] = folded(term).match(NAME_AND_VALUE) ?? [];
  const name = SYNONYMS.get(given) ?? given;
  if (Object.hasOwn(FIELDS, name)) {
    const fits = (word) => FIELDS[name].some((field) => hasValue(word, field, value));
    return { kind: "field", name, fields: FIELDS[name], fits };
  }
  if (STATES.includes(name)) {
    const labels = name === "wrong" ? ["label", "gold_label"] : ["label"];
    const hasLabel = (word) => !value || labels.some((field) => hasValue(word, field, value));
    return { kind: "state", name, fits: (word) => word[name] && hasLabel(word) };
  }
  if (name === "feats" || name === "misc") return featureCondition(value);
  return sign === "=" ? featureCondition(folded(term)) : undefined;
}

/** Whole values only, but a label also matches without its subtype. No value means any. */
function hasValue(word, field, wanted) {
  const value = folded(word[field]);
  if (!wanted) return value !== "" && value !== "_";
  return value === wanted || (field.endsWith("label") && value.startsWith(`${wanted}:`));
}

/** `text` is written as in FEATS: `case=acc|number=plur`. */
function featureCondition(text) {
  const wanted = text.split("|").map(nameAndValue);
  const fits = (word) => {
    const own = featuresOf(word).map((feature) => feature.map(folded));
    return wanted.every(([name, value]) =>
      own.some(([ownName, values]) =>
        ownName === name && (!value || values === value || values.split(",").includes(value))
      )
    );
  };
  return { kind: "feature", names: wanted.map(([name]) => name), fits };
}

/** The [name, value] pairs of FEATS and MISC. */
export function featuresOf(word) {
  const items = `${word.feats}|${word.misc}`.split("|");
  return items.filter((item) => item !== "_").map(nameAndValue);
}

function nameAndValue(item) {
  const [name, ...rest] = item.split("=");
  return [name, rest.join("=")];
}

function textTerm(text) {
  const wanted = folded(text);
  return { kind: "text", text, matchesIn: (tree) => textMatches(tree, wanted) };
}

function textMatches(tree, wanted) {
  const { text, spans, everything } = searchIndex(tree);
  if (!everything.includes(wanted)) return [];
  const single = new Set(tree.words.filter((word) => folded(word.form).includes(wanted)));
  const matches = [...single].map((word) => [word]);
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
    const touched = spans.filter(({ start, end }) => start < at + wanted.length && at < end);
    const words = touched.flatMap((span) => span.words);
    if (!words.some((word) => single.has(word))) matches.push(words);
  }
  return matches.length ? matches : [[]];
}

/** Kept once made, so that only the first search pays for it. */
function searchIndex(tree) {
  if (tree.searchIndex) return tree.searchIndex;
  let text = "";
  const spans = tokensOf(tree).map(({ form, space, words }) => {
    const start = text.length;
    text += folded(form) + space;
    return { start, end: text.length - space.length, words };
  });
  const others = [
    ...tree.words.map((word) => word.form),
    ...tree.comments.map((comment) => comment.value),
    ...tree.notes.map((note) => note.text),
  ];
  tree.searchIndex = { text, spans, everything: `${text}\n${folded(others.join("\n"))}` };
  return tree.searchIndex;
}
