// The size of all figures: a factor, or "fit", which shrinks the wide ones to their cards.

import { button } from "./elements.js";
import { document } from "./globals.js";
import { revealChosen } from "./scrolling.js";

const ZOOMS = [0.25, 0.35, 0.5, 0.65, 0.8, 1, 1.25, 1.5, 2];

/** Fills `place` with buttons. `changing(apply, zoom)` must call `apply`, and may do more. */
export function offerZoom(place, initial, changing = (apply) => apply()) {
  let zoom = initial === "fit" || ZOOMS.includes(Number(initial)) ? String(initial) : "1";
  const factor = () => Number(zoom) || 1;
  const apply = () => {
    document.body.style.setProperty("--zoom", factor());
    document.body.classList.toggle("fit", zoom === "fit");
    reset.textContent = `${Math.round(100 * factor())}%`;
    fit.setAttribute("aria-pressed", zoom === "fit");
  };
  const set = (value) => {
    zoom = String(value);
    changing(apply, zoom);
    revealChosen();
  };
  const step = (by) => set(ZOOMS[ZOOMS.indexOf(factor()) + by] ?? factor());
  const reset = button("", "Back to full size", () => set(1));
  const fit = button("Fit", "Shrink wide trees to fit", () => set(zoom === "fit" ? 1 : "fit"));
  place.append(
    button("−", "Zoom out", () => step(-1)),
    reset,
    button("+", "Zoom in", () => step(1)),
    fit,
  );
  apply();
}
