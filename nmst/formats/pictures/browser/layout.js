// Where words, arcs and labels go, from left to right. Words are numbered by place, from 1.
//
// An arc is {word, head, labelWidth}, and a side is the arcs above the words, or those below.
// An arc's legs are the upright lines at its ends.
// Arcs over the same gap between words get different levels, and each is wider than its label,
// so labels cannot overlap. `layout.py` does the same where there is no browser.

const WORD_GAP = 12;
const LEG_GAP = 8;
const LABEL_MARGIN = 8;
const LABEL_REACH = 130; // from its word, so that a long arc's label is in view with the word

/** Gives arcs `level`, `wordX`, `headX` and `labelX`. Returns each word's box, and the width. */
export function layOut(wordWidths, sides) {
  const count = wordWidths.length;
  const legs = sides.map((arcs) => {
    assignLevels(arcs, count);
    return spreadLegs(arcs, count);
  });
  const boxes = [];
  let edge = 0;
  for (let word = 1; word <= count; word++) {
    const own = legs.map((side) => side[word]);
    const width = Math.max(wordWidths[word - 1], ...own.map((side) => side.length * LEG_GAP));
    let half = width / 2;
    let centre = 0;
    for (const { arc, offset, other } of own.flat()) {
      if (!arc.head) {
        half = Math.max(half, arc.labelWidth / 2 + Math.abs(offset));
      } else if (other < word) {
        const start = other === arc.head ? arc.headX : arc.wordX;
        centre = Math.max(centre, start + arc.labelWidth + 2 * LABEL_MARGIN - offset);
      }
    }
    centre = Math.ceil(Math.max(centre, edge + WORD_GAP / 2 + half));
    boxes.push({ centre, width });
    edge = centre + half + WORD_GAP / 2;
    for (const leg of own.flat()) {
      leg.x = centre + leg.offset;
      leg.arc[leg.arc.word === word ? "wordX" : "headX"] = leg.x;
    }
  }
  sides.forEach((arcs, side) => arcs.forEach((arc) => placeLabel(arc, legs[side])));
  return { boxes, width: Math.ceil(edge) };
}

function ends(arc) {
  return [Math.min(arc.word, arc.head), Math.max(arc.word, arc.head)];
}

/** Each arc goes just over the shorter ones that it overlaps, and roots over all. */
function assignLevels(arcs, count) {
  const highest = new Int32Array(count + 1); // over the gap after each word
  const length = (arc) => Math.abs(arc.word - arc.head);
  let top = 0;
  for (const arc of arcs.filter((arc) => arc.head).sort((a, b) => length(a) - length(b))) {
    const gaps = highest.subarray(...ends(arc));
    arc.level = 1;
    for (const level of gaps) arc.level = Math.max(arc.level, level + 1);
    gaps.fill(arc.level);
    top = Math.max(top, arc.level);
  }
  for (const arc of arcs) if (!arc.head) arc.level = top + 1;
}

/** For each word, the legs that stand on it, the tallest in the middle so that none cross. */
function spreadLegs(arcs, count) {
  const legs = Array.from({ length: count + 1 }, () => []);
  for (const arc of arcs) {
    legs[arc.word].push({ arc, other: arc.head || arc.word });
    if (arc.head) legs[arc.head].push({ arc, other: arc.word });
  }
  legs.forEach((own, word) => {
    const place = (leg) => Math.sign(leg.other - word) / leg.arc.level;
    own.sort((a, b) => place(a) - place(b));
    own.forEach((leg, i) => (leg.offset = (i - (own.length - 1) / 2) * LEG_GAP));
  });
  return legs;
}

/** Near the middle or the word, and if there is room, clear of the legs that cross the arc. */
function placeLabel(arc, legs) {
  arc.labelX = arc.wordX;
  if (!arc.head) return;
  const half = arc.labelWidth / 2 + LABEL_MARGIN / 2;
  const span = arc.headX - arc.wordX;
  const reach = Math.min(Math.abs(span) / 2, LABEL_REACH + half);
  const wanted = arc.wordX + Math.sign(span) * reach;
  const [first, last] = ends(arc);
  const walls = [Math.min(arc.wordX, arc.headX)];
  for (let word = first + 1; word < last; word++) {
    for (const leg of legs[word]) if (leg.arc.level > arc.level) walls.push(leg.x);
  }
  walls.push(Math.max(arc.wordX, arc.headX));
  let shift = Infinity;
  for (let i = 1; i < walls.length; i++) {
    const [low, high] = [walls[i - 1] + half, walls[i] - half];
    const needed = Math.min(Math.max(wanted, low), high) - wanted;
    if (low <= high && Math.abs(needed) < Math.abs(shift)) shift = needed;
  }
  arc.labelX = wanted + (Math.abs(shift) < 3 * LABEL_REACH ? shift : 0);
}
