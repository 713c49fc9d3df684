// Trees as `records.py` sends them, made ready to draw.

export function sum(items, value) {
  return items.reduce((total, item) => total + value(item), 0);
}

export function doubtOf({ probability }) {
  return 1 - (probability ?? 1);
}

function readComment(line) {
  const equals = line.indexOf("=");
  const key = equals < 0 ? "" : line.slice(1, equals).trim();
  return { key, value: line.slice(Math.max(equals, 0) + 1).trim() };
}

export function readTree(fields, record) {
  const words = record.words.map((values, index) => {
    const word = { id: index + 1 };
    fields.forEach((name, i) => (word[name] = values[i]));
    word.tag = word.upos === "_" ? word.xpos : word.upos;
    return word;
  });
  const comments = record.comments.map(readComment);
  const tree = {
    ...record,
    words,
    comments,
    notes: record.notes.map(([number, id, text]) => ({ number, word: words[id - 1], text })),
    hasConfidence: words.some((word) => word.probability !== null),
    hasGold: words.some((word) => word.gold_head !== null || word.gold_label !== "_"),
    id: comments.find(({ key }) => key === "sent_id")?.value,
    byPlace: words.toSorted((a, b) => a.place - b.place),
    counts: {
      doubtful: sum(words, (word) => word.doubtful),
      wrong: sum(words, (word) => word.wrong),
      changed: sum(words, (word) => word.changed),
      unattached: sum(words, (word) => word.head === null),
    },
    // The expected number of wrong words or, for want of that, the chance of a wrong tree.
    doubt: sum(words, doubtOf) || doubtOf(record),
  };
  for (const { word } of tree.notes) word.noted = true;
  tree.best = tree;
  return tree;
}

/** Each tree's `best` is the first of its sentence. */
export function readTrees({ fields, trees: records }) {
  const trees = records.map((record) => readTree(fields, record));
  trees.forEach((tree, index) => {
    if (tree.alternative) tree.best = trees[index - 1].best;
  });
  return trees;
}

/** The sentence as it is written: with multiword tokens whole, and spaces where it has them. */
export function tokensOf(tree) {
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
