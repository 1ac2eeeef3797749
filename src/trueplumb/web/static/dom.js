// Elements are built here alone, and a string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
// Control characters, and the marks that reorder the text around them.
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const TONES = {
  HOLDS: "good", PASS: "good", "SAME-PRODUCER": "good",
  FAILS: "alert", FAIL: "alert", SUBSTITUTED: "alert",
  INCONCLUSIVE: "open", UNCLEAR: "open", UNDETERMINED: "open", UNVALIDATED: "open", NO_VERDICT: "open",
};
const GLYPHS = {
  good: "M4.5 8.3l2.4 2.4 4.6-5",
  alert: "M5.2 5.2l5.6 5.6m0-5.6l-5.6 5.6",
  open: "M5.9 6.3a2.1 2.1 0 1 1 3.2 1.8c-.7.4-1.1.7-1.1 1.3M8 11.7v.1",
};
const ROWS_AT_ONCE = 100;
let ids = 0;

const visible = (text) =>
  text.replace(HIDDEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : visible(String(child))));
}

function made(element, classes, children) {
  if (classes.length) element.setAttribute("class", classes.filter(Boolean).join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** h("p.quiet", {title: "…"}, "text", child) */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return made(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return made(document.createElementNS(SVG, tag), classes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

export const newId = () => `id-${++ids}`;
export const toneOf = (word) => (Object.hasOwn(TONES, word) ? TONES[word] : null);

/** A verdict as its word, with a sign and a colour that only repeat it. */
export function verdict(word) {
  const tone = toneOf(word);
  const sign = tone && svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("circle", { cx: 8, cy: 8, r: 8 }), svg("path", { d: GLYPHS[tone] }));
  return h(`span.verdict.${tone ?? "plain"}`, sign, word.replace("_", " "));
}

export function labelled(label, control, hint) {
  control.id ||= newId();
  return h("div.field", h("label", { for: control.id }, label), control, hint && h("small", hint));
}

/** The product's sentences set commands and names between backticks. */
export const prose = (text) => text?.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export const option = (value, text = value) => h("option", { value }, text);
export const section = (title, ...children) => h("section.card", h("h2", title), children);
export const errorBox = () => h("p.error", { role: "alert" });

export function showError(box, error) {
  fill(box, prose(error?.message ?? error));
  if (error) box.scrollIntoView({ block: "nearest" });
}

/** Run what a button does, once at a time, and show any error beside it. */
export async function pressing(button, box, action) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  showError(box, null);
  try {
    await action();
  } catch (error) {
    showError(box, error);
  } finally {
    button.ariaBusy = "false";
  }
}

/** Fill an element with what a request gives, or with why it failed. A later call wins. */
export async function loading(element, make) {
  const turn = (element.turn = Symbol());
  element.ariaBusy = "true";
  const content = await make().catch((error) => fill(errorBox(), error.message));
  if (element.turn !== turn) return;
  element.ariaBusy = "false";
  fill(element, content);
}

/** Add items to `parent` a page at a time. `page(start)` gives the next items and their total. */
export function paged(parent, first, page, draw) {
  let shown = 0;
  const box = errorBox();
  const more = h("button", { type: "button", onclick: () => pressing(more, box, async () => add(await page(shown))) });
  function add({ items, total }) {
    parent.append(...items.map(draw));
    shown += items.length;
    more.hidden = shown >= total;
    fill(more, `Show more (${(total - shown).toLocaleString("en")} left)`);
  }
  add(first);
  return h("div.more", more, box);
}

export function inPages(parent, items, draw, size = ROWS_AT_ONCE) {
  const page = (start) => ({ items: items.slice(start, start + size), total: items.length });
  return paged(parent, page(0), page, draw);
}

/** A table's frame, and the function that draws a row of it. A wordy one stacks on a phone. */
export function tableOf(header, numeric = []) {
  const length = (cell) => (typeof cell !== "string" ? "" : cell.length > 28 ? ".long" : cell.length < 18 ? ".short" : "");
  const kind = (at, cell) => (numeric.includes(at) ? ".number" : length(cell));
  // Elsewhere, "FAIL" may be one of the user's own labels.
  const rules = (at) => header[at] === "Verdict" || header[0] === "Suite" || (!at && header[0] === "Ruling");
  const body = h("tbody");
  const frame = h("div.scroll", { tabindex: 0 },
    h(header.length > Math.max(numeric.length + 1, 3) ? "table.wordy" : "table",
      h("thead", h("tr", header.map((title, at) => h(`th${kind(at)}`, { scope: "col" }, title)))), body));
  const draw = (row) => h("tr", row.map((cell, at) =>
    h(`td${kind(at, cell)}`, { "data-name": header[at] }, rules(at) && toneOf(cell) ? verdict(cell) : cell)));
  return { frame, body, draw };
}

export function table(header, rows, numeric) {
  const { frame, body, draw } = tableOf(header, numeric);
  return h("div", frame, inPages(body, rows, draw));
}

/** A <details> whose content is made when it is first opened. */
export function folded(summary, make, open = false) {
  const inside = h("div");
  const show = () => inside.hasChildNodes() || fill(inside, make());
  if (open) show();
  return h("details", { open, ontoggle: show }, h("summary", summary), inside);
}

/** A figure above its name and its reference. */
export const stat = (name, value, reference) =>
  h("div.stat", h("span", name), h("strong", value), reference && h("small", reference));
