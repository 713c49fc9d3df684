// Key presses and clicks, numbered as each begins.
//
// A click on a button first sends what was typed in a field. If that value is refused or
// questioned, the click must not go on as if all were well.

let gesture = 0;
let lastHalted = -1;

export function currentGesture() {
  return gesture;
}

/** Stops whatever else the gestures so far have asked for. */
export function haltGesture() {
  lastHalted = gesture;
}

export function isHalted(number) {
  return number <= lastHalted;
}

for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => gesture++, true);
// A screen reader clicks with neither.
addEventListener("click", ({ detail }) => detail || gesture++, true);
