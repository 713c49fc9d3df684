// The chosen word's fields, and the heads and labels that the parser offers for it.

import { button, byId, html, isolated, percent } from "../../formats/pictures/browser/elements.js";
import { document, ResizeObserver } from "../../formats/pictures/browser/globals.js";

export class Inspector {
  // A field's id is the kind of edit that it makes, and its defaultValue the word's own value.
  #fields = [...byId("inspector").querySelectorAll("input, textarea")];
  #sent = new Map(); // for a field, the text that awaits its answer or was refused
  #correct;
  #subject; // the sentence and word whose values the fields hold

  /** `correct(subject, kind, value)` sends a change. `leave` ends typing. */
  constructor(correct, leave) {
    this.#correct = correct;
    for (const field of this.#fields) {
      Object.assign(field, { autocomplete: "off", spellcheck: false, autocapitalize: "off" });
      field.addEventListener("focus", () => isTypedIn(field) || field.select());
      field.addEventListener("input", () => fitHeight(field));
      field.addEventListener("change", () => this.commit());
      field.addEventListener("keydown", (event) => {
        if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
        event.preventDefault();
        if (event.key === "Escape") field.value = field.defaultValue;
        if (field.hasAttribute("aria-invalid")) this.#sent.delete(field);
        this.commit();
        leave();
      });
    }
    new ResizeObserver(() => this.#fields.forEach(fitHeight)).observe(document.body);
  }

  /** Sends whatever has been typed since the last time. */
  commit() {
    for (const field of this.#fields) {
      if (!isTypedIn(field) || this.#sent.get(field) === field.value) continue;
      this.#sent.set(field, field.value);
      this.#correct(this.#subject, field.id, field.value);
    }
  }

  /** Lets the field show the word's new value, unless more has been typed meanwhile. */
  markAccepted(kind, value) {
    const field = this.#fieldWith(kind, value);
    if (field) field.defaultValue = value;
  }

  /** The text stays, so that a slip in a long value can be put right. */
  markRefused(kind, value, takesFocus) {
    const field = this.#fieldWith(kind, value);
    field?.setAttribute("aria-invalid", true);
    if (takesFocus) field?.focus();
  }

  markChanged(kind) {
    this.#fields.find((field) => field.id === kind)?.classList.add("changed");
  }

  /** Drops what was refused, so that the fields show what the word has. */
  dropRefused() {
    for (const field of this.#fields.filter((each) => each.hasAttribute("aria-invalid"))) {
      field.value = field.defaultValue;
    }
  }

  show(sentence, tree, word) {
    const subject = { position: sentence.position, word: word.id };
    const isSame = subject.position === this.#subject?.position && word.id === this.#subject.word;
    if (!isSame) this.commit();
    this.#subject = subject;
    const details = sentence.words[word.id - 1];
    const isInMultiword = "token-form" in details.values;
    const values = { split: details.values.form, words: details.values.form, ...details.values };
    for (const field of this.#fields) {
      field.closest("label").hidden = !(field.id in values);
      if (!isSame || !isTypedIn(field)) this.#fill(field, values[field.id] ?? "");
      const question = details.questions[field.id] ?? "";
      const isStale = field.id === "deps" && details.staleDeps;
      Object.assign(field, { title: question, className: question || isStale ? "doubtful" : "" });
    }
    for (const [column, known] of Object.entries(sentence.suggestions)) suggest(column, known);
    byId("word").replaceChildren(`Word ${word.id}: `, isolated(word.form));
    byId("keep").textContent = word.kept ? "Free this arc" : "Keep this arc";
    byId("dissolve").disabled = !isInMultiword;
    byId("start").disabled = word.id === 1;
    byId("join").disabled = byId("group").disabled = word.id === tree.words.length;
    this.#showOffers(details, tree);
  }

  #fieldWith(kind, value) {
    return this.#fields.find((field) => field.id === kind && field.value === value);
  }

  #fill(field, value) {
    this.#sent.delete(field);
    field.removeAttribute("aria-invalid");
    const differs = field.value !== value;
    field.defaultValue = value;
    if (differs) field.value = value;
    if (differs && field === document.activeElement) field.select();
    fitHeight(field);
  }

  #showOffers({ heads, labels, labelFollowsHead }, tree) {
    const subject = this.#subject;
    const take = (kind, value) => () => this.#correct(subject, kind, String(value));
    const headOffers = heads.map(({ head, label, probability }, index) =>
      drawOffer(index === 0, probability, take("head", head), [
        html("kbd", {}, [index ? String(index) : "K"]),
        isolated(head ? tree.words[head - 1].form : "(root)"),
        html("small", {}, labelFollowsHead ? [`${head} · `, isolated(label)] : [String(head)]),
      ])
    );
    const labelOffers = labels.map(({ label, probability }, index) =>
      drawOffer(index === 0, probability, take("deprel", label), [isolated(label)])
    );
    byId("heads").replaceChildren(...headOffers);
    byId("labels").replaceChildren(...labelOffers);
  }
}

function drawOffer(isOwn, probability, take, parts) {
  const attributes = { class: "once", "aria-pressed": isOwn };
  const element = button("", isOwn ? "Keep this" : "Take this", take, attributes);
  const share = probability < 0.01 ? "<1%" : percent(probability);
  element.append(...parts, html("span", { class: "share" }, [share]));
  element.style.setProperty("--share", `${100 * probability}%`);
  return element;
}

function isTypedIn(field) {
  return field.value !== field.defaultValue;
}

/** A long value takes as many lines as it needs. */
function fitHeight(field) {
  if (field.localName !== "textarea") return;
  field.style.height = "";
  if (field.scrollHeight <= field.clientHeight) return;
  field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
}

function suggest(column, values) {
  const list = byId(`known-${column}`);
  if (list.dataset.values === values.join(" ")) return;
  list.dataset.values = values.join(" ");
  list.replaceChildren(...values.map((value) => html("option", { value })));
}
