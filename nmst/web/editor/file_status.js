// How far the work is, and whether it is saved.

import { byId, counted, percent } from "../../formats/pictures/browser/elements.js";
import { asSentence } from "./notice.js";

export function showFileStatus(file, order) {
  const { total, checked, unsaved, changedOnDisk } = file;
  Object.assign(byId("progress"), { max: total, value: checked });
  const share = `${checked.toLocaleString("en")} of ${counted(total, "sentence")}`;
  byId("checked-count").textContent = `${share} checked`;
  byId("disk").hidden = !changedOnDisk;
  byId("save").textContent = saveLabel(file);
  byId("save").disabled = !unsaved;
  byId("export").disabled = !checked;
  byId("undo").disabled = !file.undos;
  byId("redo").disabled = !file.redos;
  byId("sorting").textContent = sortingNews(file, order);
  byId("sorting").hidden = !byId("sorting").textContent;
}

function saveLabel({ unsaved, changedOnDisk }) {
  if (unsaved) return `Save ${counted(unsaved, "sentence")}`;
  return changedOnDisk ? "Out of date" : "Saved";
}

function sortingNews({ sortedShare, isChecking, checkOutcome }, order) {
  if (order === "doubt" && sortedShare < 1) return `Sorting by doubt: ${percent(sortedShare)} done`;
  if (order === "check" && isChecking) return "Looking for likely errors…";
  if (order === "check" && checkOutcome) return asSentence(checkOutcome);
  return "";
}
