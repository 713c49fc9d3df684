// One tree's card: its heading, text and figure, and what pointing at a word does.

const SHOWN_ELSEWHERE = new Set(["sent_id", "text", "rank", "tree_prob"]);
const NEW_PART = /^new(doc|par)( id)?$/;

function drawCard(tree, found) {
  const dir = tree.rtl ? "rtl" : "ltr";
  const remarks = tree.comments.filter(
    ({ key, value }) => !SHOWN_ELSEWHERE.has(key) && !NEW_PART.test(key || value),
  );
  const figure = drawFigure(tree, found);
  const card = html("article", { class: classes({ alternative: tree.best !== tree }) }, [
    drawHeading(tree),
    ...remarks.map(({ key, value }) =>
      html("p", { class: "comment" }, [key && `${key}: `, html("bdi", {}, [value])]),
    ),
    html("p", { class: "text", dir }, drawText(tree, found)),
    html("div", { class: "figure", dir }, [figure]),
  ]);
  const wordAt = ({ target }) => tree.words[target.closest("[data-word]")?.dataset.word - 1];
  card.addEventListener("pointerover", (event) => focusOn(figure, tree, wordAt(event)));
  card.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") focusOn(figure, tree, undefined);
  });
  card.addEventListener("click", (event) => {
    const word = wordAt(event);
    if (word) reveal(figure, (figure.contains(event.target) && word.head) || word.id);
  });
  return card;
}

function drawHeading(tree) {
  const id = tree.comments.find(({ key }) => key === "sent_id");
  const badge = (kind, text) => html("span", { class: `badge ${kind}` }, [text]);
  const { probability, counts } = tree;
  return html("div", { class: "row" }, [
    html("h2", {}, [`Sentence ${tree.number}`]),
    id && html("bdi", {}, [id.value]),
    html("span", {}, [`line ${tree.words[0].line}`]),
    tree.rank !== null && badge("", `rank ${tree.rank}`),
    probability !== null && badge("", `tree probability ${Number(probability.toPrecision(2))}`),
    ...["doubtful", "wrong", "changed", "unattached"].map(
      (state) => counts[state] && badge(state, `${counts[state]} ${state}`),
    ),
  ]);
}

/** The sentence as it is written: with multiword tokens whole, and spaces where it has them. */
function tokensOf(tree) {
  const multiwords = new Map(tree.multiwords.map((token) => [token[0], token]));
  const tokens = [];
  for (let id = 1; id <= tree.words.length; id += tokens.at(-1).words.length) {
    const word = tree.words[id - 1];
    const [, last, form, misc] = multiwords.get(id) ?? [id, id, word.form, word.misc];
    const space = misc.split("|").includes("SpaceAfter=No") ? "" : " ";
    tokens.push({ form, space, words: tree.words.slice(id - 1, last) });
  }
  return tokens;
}

function drawText(tree, found) {
  return tokensOf(tree).flatMap(({ form, space, words }) => {
    const kind = `${states(...words)} ${classes({ found: words.some((word) => found.has(word)) })}`;
    return [html("span", { class: kind, "data-word": words[0].id }, [form]), space];
  });
}

/** Scrolls the figure, and not the page, until a word is in view. */
function reveal(figure, id) {
  const frame = figure.parentElement;
  const view = frame.getBoundingClientRect();
  const box = figure.querySelector(`.word[data-word="${id}"]`).getBoundingClientRect();
  if (box.left < view.left || box.right > view.right) {
    frame.scrollLeft += (box.left + box.right - view.left - view.right) / 2;
  }
  if (box.top < view.top || box.bottom > view.bottom) {
    frame.scrollTop += (box.top + box.bottom - view.top - view.bottom) / 2;
  }
}

/** Fades all arcs but the word's own, and describes it at the foot of the page. */
function focusOn(figure, tree, word) {
  for (const element of figure.querySelectorAll(".focus")) element.classList.remove("focus");
  figure.classList.toggle("focused", Boolean(word));
  const footer = document.querySelector("footer");
  footer.hidden = !word;
  if (!word) return;
  const selector = `[data-word="${word.id}"], .word[data-word="${word.head}"]`;
  for (const element of figure.querySelectorAll(selector)) element.classList.add("focus");
  footer.replaceChildren(html("p", { class: "row" }, describe(tree, word)));
}

function describe(tree, word) {
  const fact = (name, value, kind = "") =>
    value !== "_" && html("span", { class: kind }, [`${name} `, html("bdi", {}, [value])]);
  const head = (name, id, kind) =>
    id !== null && fact(`${name} ${id}`, id ? tree.words[id - 1].form : "(root)", kind);
  const sure = (name, probability) =>
    probability !== null && fact(name, percent(probability), word.doubtful ? "doubtful" : "");
  const otherMisc = word.misc.split("|").filter((note) => !/^(Head|Label)Prob=/.test(note));
  return [
    fact(`word ${word.id}`, word.form),
    head("head", word.head),
    fact("label", word.label),
    sure("HeadProb", word.head_prob),
    sure("LabelProb", word.label_prob),
    word.wrong && head("gold head", word.gold_head, "gold"),
    word.wrong && fact("gold label", word.gold_label, "gold"),
    fact("lemma", word.lemma),
    fact("tag", word.tag),
    fact("features", word.feats),
    fact("misc", otherMisc.join("|") || "_"),
    fact("line", String(word.line)),
  ];
}
