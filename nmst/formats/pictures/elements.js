// Making elements. Children that are strings become text nodes, so users' text is never parsed.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

function html(name, attributes, children = []) {
  return filled(document.createElement(name), attributes, children);
}

function svg(name, attributes, children = []) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** The names whose values are true, as a class attribute. */
function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

function states(...words) {
  const any = (state) => words.some((word) => word[state]);
  return classes({ doubtful: any("doubtful"), changed: any("changed"), wrong: any("wrong") });
}

/** Rounded down, so that nothing doubtful reads as the threshold, or as 100%. */
function percent(probability) {
  return `${Math.floor(100 * probability + 1e-9)}%`;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
