// The keyboard. Plain keys act unless a field is being typed in.

const FIELDS = "input, textarea";
const MENU_KEYS = /^(ArrowUp|ArrowDown|Enter| )/;

export function isField(element) {
  return element.matches?.(FIELDS) ?? false;
}

/** `plain` and `control` map keys to actions. `other(key)` says whether it used the key. */
export function watchKeys(plain, control, other) {
  addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.altKey || (target.localName === "select" && MENU_KEYS.test(event.key))) return;
    const key = keyName(event);
    let action;
    if (event.ctrlKey || event.metaKey) {
      const isTyping = isField(target) && target.value !== target.defaultValue;
      const undoesTyping = isTyping && key !== "s" && !target.hasAttribute("aria-invalid");
      action = !undoesTyping && control[event.shiftKey ? `shift+${key}` : key];
    } else if (!isField(target)) {
      if (other(event.key)) return event.preventDefault();
      action = plain[key];
    }
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/** By the key's place, where the layout is not Latin. */
function keyName({ key, code }) {
  const isLatin = /^[ -~]+$/.test(key);
  return (isLatin ? key : code.replace(/^Key|^Digit/, "")).toLowerCase();
}
