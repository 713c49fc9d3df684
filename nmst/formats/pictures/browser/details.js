// All that the file says of a word, at the foot of the page.

import { breakable, html, percent } from "./elements.js";
import { document } from "./globals.js";

/** With no word, the foot is hidden. If `pinned`, its text can be selected. */
export function showDetails(tree, word, pinned = false) {
  const footer = document.querySelector("footer");
  footer.hidden = !word;
  footer.classList.toggle("pinned", pinned);
  if (word) footer.replaceChildren(html("p", { class: "row" }, describe(tree, word)));
}

function describe(tree, word) {
  const fact = (name, value, kind = "") =>
    value !== "_" && html("span", { class: kind }, [`${name} `, breakable(value)]);
  const head = (name, id, kind) =>
    id !== null && fact(`${name} ${id}`, id ? tree.words[id - 1].form : "(root)", kind);
  const confidence = (name, probability) =>
    probability !== null && fact(name, percent(probability), word.doubtful ? "doubtful" : "");
  const otherMisc = word.misc.split("|").filter((note) => !/^(Head|Label)Prob=/.test(note));
  const token = tree.multiwords.find(([first, last]) => first <= word.id && word.id <= last);
  return [
    fact(`word ${word.id}`, word.form),
    token && fact(`of token ${token[0]}-${token[1]}`, token[2]),
    head("head", word.head),
    fact("label", word.label),
    confidence("HeadProb", word.head_prob),
    confidence("LabelProb", word.label_prob),
    word.wrong && head("gold head", word.gold_head, "gold"),
    word.wrong && fact("gold label", word.gold_label, "gold"),
    fact("lemma", word.lemma),
    fact("UPOS", word.upos),
    fact("XPOS", word.xpos),
    fact("features", word.feats),
    fact("DEPS", word.deps),
    fact("misc", otherMisc.join("|") || "_"),
    ...word.others.map(([name, value]) => fact(name, value)),
    fact("line", String(word.line)),
  ];
}
