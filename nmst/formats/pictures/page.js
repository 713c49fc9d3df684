// The list of cards. They are drawn as the reader nears them, so a long file opens at once.

const WORDS_AT_ONCE = 400;

// Larger keys come first. Each is taken from the best of a sentence's trees, so they stay together.
const ORDERS = {
  file: () => 0,
  doubt: (tree) => tree.doubt,
  weakest: (tree) => tree.words.reduce((most, word) => Math.max(most, doubtOf(word)), 0),
  errors: (tree) => tree.counts.wrong,
};

function doubtOf({ probability }) {
  return 1 - (probability ?? 1);
}

function sum(items, value) {
  return items.reduce((total, item) => total + value(item), 0);
}

function readWord(fields, values, id) {
  const word = { id };
  fields.forEach((name, i) => (word[name] = values[i]));
  return word;
}

function readComment(line) {
  const equals = line.indexOf("=");
  const key = equals < 0 ? "" : line.slice(1, equals).trim();
  return { key, value: line.slice(Math.max(equals, 0) + 1).trim() };
}

function readTrees() {
  const { fields, trees } = JSON.parse(document.getElementById("data").textContent);
  trees.forEach((tree, index) => {
    const words = tree.words.map((values, i) => readWord(fields, values, i + 1));
    tree.words = words;
    tree.comments = tree.comments.map(readComment);
    tree.best = trees[index - 1]?.number === tree.number ? trees[index - 1].best : tree;
    tree.counts = {
      doubtful: sum(words, (word) => word.doubtful),
      wrong: sum(words, (word) => word.wrong),
      changed: sum(words, (word) => word.changed),
      unattached: sum(words, (word) => word.head === null),
    };
    // The expected number of wrong words or, for want of that, the chance of a wrong tree.
    tree.doubt = sum(words, doubtOf) || doubtOf(tree);
  });
  return trees;
}

const trees = readTrees();
const [search, order, summary, end] = ["search", "order", "summary", "end"].map((id) =>
  document.getElementById(id),
);
const list = document.querySelector("main");
const anyWord = (test) => trees.some((tree) => tree.words.some(test));
const hasConfidence = anyWord((word) => word.probability !== null);
const hasGold = anyWord((word) => word.gold_head !== null || word.gold_label !== "_");
const endWatcher = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && drawMore(WORDS_AT_ONCE),
  { rootMargin: "1000px" },
);
let query;
let listed;

function summarise() {
  const sentences = [...new Set(listed.map((tree) => tree.best))];
  const all = trees.at(-1).number;
  const share = sentences.length < all ? `${sentences.length.toLocaleString("en")} of ` : "";
  const total = (state) =>
    `${sum(sentences, (tree) => tree.counts[state]).toLocaleString("en")} ${state}`;
  const parts = [
    share + counted(all, "sentence"),
    counted(sum(sentences, (tree) => tree.words.length), "word"),
    hasConfidence && total("doubtful"),
    hasGold && total("wrong"),
  ];
  summary.textContent = parts.filter(Boolean).join(" · ");
}

function drawMore(wordBudget) {
  const shown = list.childElementCount;
  const figures = [];
  for (let index = shown; index < listed.length && wordBudget > 0; index++) {
    const tree = listed[index];
    const found = query.wordsIn(tree);
    const card = list.appendChild(drawCard(tree, found));
    figures.push([card.querySelector("svg"), ([...found][0] ?? tree.words[0]).id]);
    wordBudget -= tree.words.length;
  }
  for (const [figure, id] of figures) reveal(figure, id);
  // Watching afresh reports again if the end is still near.
  endWatcher.unobserve(end);
  if (list.childElementCount < listed.length) endWatcher.observe(end);
}

function refresh() {
  query = parseQuery(search.value);
  const keys = new Map(trees.map((tree) => [tree, ORDERS[order.value](tree.best)]));
  listed = trees.filter(query.matches).sort((a, b) => keys.get(b) - keys.get(a));
  list.replaceChildren();
  document.querySelector("footer").hidden = true;
  scrollTo(0, 0);
  summarise();
  drawMore(WORDS_AT_ONCE);
}

function offerWhatApplies() {
  const hasDoubt = hasConfidence || trees.some((tree) => tree.probability !== null);
  const orders = { doubt: hasDoubt, weakest: hasConfidence, errors: hasGold };
  for (const [name, applies] of Object.entries(orders)) {
    if (!applies) order.querySelector(`[value="${name}"]`).remove();
  }
  order.hidden = order.length === 1;
  const changed = anyWord((word) => word.changed);
  const legend = { doubtful: hasConfidence, wrong: hasGold, gold: hasGold, changed };
  for (const item of document.querySelectorAll("#legend li")) item.hidden = !legend[item.className];
}

search.addEventListener("input", refresh);
order.addEventListener("change", refresh);
addEventListener("beforeprint", () => drawMore(Infinity));
offerWhatApplies();
refresh();
