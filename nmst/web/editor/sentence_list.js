// How far the work is, and the list of the sentences round the one in hand.

import {
  badge,
  button,
  byId,
  counted,
  html,
  isolated,
} from "../../formats/pictures/browser/elements.js";

/** `open(position)` goes to a sentence. */
export function showOverview(file, current, open) {
  const { total, checked, unsaved, weighed } = file;
  Object.assign(byId("progress"), { max: total, value: checked });
  const share = `${checked.toLocaleString("en")} of ${counted(total, "sentence")}`;
  byId("checked-count").textContent = `${share} checked`;
  byId("save").textContent = unsaved ? `Save ${counted(unsaved, "sentence")}` : "Saved";
  const enabled = { save: unsaved, undo: file.undos, redo: file.redos, export: checked };
  for (const [id, count] of Object.entries(enabled)) byId(id).disabled = !count;
  byId("weighing").hidden = weighed === total;
  byId("weighing").textContent = `Sorting by doubt: ${Math.floor(100 * weighed / total)}% done`;
  byId("listed").replaceChildren(...file.listed.map((entry) => drawEntry(entry, current, open)));
}

function drawEntry({ position, text, doubt, checked }, current, open) {
  const attributes = { "aria-current": position === current, tabindex: -1 };
  const entry = button("", text, () => open(position), attributes);
  const mark = checked
    ? badge("gold", "✓")
    : badge(doubt < 0.5 ? "" : "doubtful", doubt.toFixed(1));
  mark.title = checked ? "Checked" : "Wrong arcs that the model expects";
  entry.append(html("small", {}, [String(position + 1)]), isolated(text));
  if (checked || doubt >= 0) entry.append(mark);
  return entry;
}
