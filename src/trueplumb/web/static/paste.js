// The form of the refactor instrument: two versions of some code.

import { fill, h, labelled } from "./dom.js";
import { numberIn, startingForm } from "./starter.js";

const EXAMPLES = ["def half(n: int) -> int:\n    return n // 2", "def half(n: int) -> int:\n    return int(n / 2)"];

export function pasteForm({ sandbox }) {
  const areas = EXAMPLES.map((placeholder) =>
    h("textarea.code", { placeholder, rows: 12, required: true, spellcheck: "false", autocapitalize: "off", wrap: "off" }));
  const seconds = h("input", { type: "number", min: 1, max: 600, step: "any", placeholder: "8 a function" });
  const button = h("button.primary", "Look for a drift");
  const dropped = h("p.quiet.note", { role: "status" });
  const where = sandbox.isolated
    ? `It runs on this machine, confined by ${sandbox.means.join(", ")}.`
    : sandbox.asked === "none" ? "It runs on this machine, with your own rights." : "This machine cannot isolate it, so it will be refused.";
  const order = () => ["api/runs", { instrument: "refactor", before: areas[0].value, after: areas[1].value, seconds: numberIn(seconds) }];
  const element = startingForm(button, order,
    h("p.quiet", `Paste both versions in Python, with their imports, and keep each function's name. ${where}`),
    h("div.halves", labelled("The original", areas[0]), labelled("The rewrite", areas[1])), dropped,
    h("div.row", button, labelled("Seconds to search", seconds)));

  /** One file goes where it was dropped, or where there is room. Of two, the older is the original. */
  async function take(files, target) {
    const places = files.length > 1 ? areas : [areas.find((area) => area === target) ?? areas.find((area) => !area.value) ?? areas[1]];
    files.sort((a, b) => a.lastModified - b.lastModified || b.name.localeCompare(a.name));
    if (files.length > 2) return fill(dropped, "Drop two files at most: the original and its rewrite.");
    for (const [at, area] of places.entries()) area.value = await files[at].text();
    fill(dropped, places.map((area, at) => `${files[at].name} is ${area.labels[0].textContent.toLowerCase()}. `));
  }
  return { element, take };
}
