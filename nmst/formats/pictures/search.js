// A tree matches a query if it matches each of its terms. Case is ignored.

const FIELD_TERM = /^(form|lemma|tag|label):(.+)$/;

function folded(text) {
  return text.normalize("NFC").toLowerCase();
}

/** Whole values only, but a label also answers to its name without the subtype. */
function hasValue(word, field, wanted) {
  const value = folded(word[field]);
  return value === wanted || (field === "label" && value.startsWith(`${wanted}:`));
}

/** Kept once made, so that only the first search pays for it. */
function searchText(tree) {
  tree.searchText ??= folded(
    [
      tokensOf(tree).map(({ form, space }) => form + space).join(""),
      ...tree.words.map((word) => word.form),
      ...tree.comments.map((comment) => comment.value),
    ].join("\n"),
  );
  return tree.searchText;
}

function parseTerm(term) {
  const [, field, value] = term.match(FIELD_TERM) ?? [];
  if (field) {
    const inWord = (word) => hasValue(word, field, value);
    return { inWord, inTree: (tree) => tree.words.some(inWord) };
  }
  return {
    inWord: (word) => folded(word.form).includes(term),
    inTree: (tree) => searchText(tree).includes(term),
  };
}

function parseQuery(text) {
  const terms = folded(text).split(/\s+/).filter(Boolean).map(parseTerm);
  return {
    matches: (tree) => terms.every((term) => term.inTree(tree)),
    wordsIn: (tree) => new Set(tree.words.filter((word) => terms.some((term) => term.inWord(word)))),
  };
}
