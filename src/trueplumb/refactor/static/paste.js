// The form of the refactor instrument: two versions of some code.

import { fill, h, labelled } from "../../dom.js";
import { fieldsOf } from "../../start/fields.js";
import { marked, moreOptions, valuesOf } from "../../start/form.js";
import { sideBy } from "../../start/pairs.js";
import { startingForm } from "../../starter.js";

const EXAMPLES = ["def half(n: int) -> int:\n    return n // 2", "def half(n: int) -> int:\n    return int(n / 2)"];

const versionOf = sideBy(
  "before old orig original base baseline prev previous legacy bak backup",
  "after new rewrite rewritten refactor refactored candidate changed fixed",
);
const stem = ({ name }) => name.replace(/\.py$/, "");

/** The original, then its rewrite. A copy or a checkout resets a file's time, so that comes last. */
const originalFirst = (files) => files.toSorted((a, b) =>
  versionOf(a) - versionOf(b) || stem(a).localeCompare(stem(b), "en", { numeric: true }) || a.lastModified - b.lastModified);

export function pasteForm({ name, options }, health) {
  const { sandbox } = health;
  const fields = fieldsOf({ options: options.filter(({ takes }) => takes !== "code") }, health, { seconds: { placeholder: "8 a function" } });
  const areas = EXAMPLES.map((placeholder) =>
    h("textarea.code", { placeholder, rows: 12, required: true, spellcheck: "false", autocapitalize: "off", wrap: "off" }));
  const seconds = fields.get("seconds");
  const more = [...fields.values()].filter((field) => field !== seconds);
  const { control: proposer } = fields.get("propose");
  proposer.addEventListener("input", () => (areas[1].disabled = !!proposer.value));
  const button = h("button.primary", "Look for a drift");
  const dropped = h("p.quiet.note", { role: "status" });
  const swap = h("button", { type: "button", onclick() {
    [areas[0].value, areas[1].value] = [areas[1].value, areas[0].value];
    names.reverse();
    sayNames();
  } }, "Swap the two");
  // The file that each area holds, until it is typed in.
  const names = [null, null];
  const sayNames = () => fill(dropped, names.map((name, at) => name && `${name} is ${areas[at].labels[0].textContent.toLowerCase()}. `));
  areas.forEach((area, at) => area.addEventListener("input", () => ((names[at] = null), sayNames())));
  const where = sandbox.isolated
    ? `It runs on this machine, confined by ${sandbox.means.join(", ")}.`
    : sandbox.asked === "none" ? "It runs on this machine, with your own rights." : "This machine cannot isolate it, so it will be refused.";
  const order = () => ["api/runs", { instrument: name, before: areas[0].value, after: areas[1].disabled ? null : areas[1].value, ...valuesOf([seconds, ...more]) },
    (message) => marked([seconds, ...more], message)];
  const element = startingForm(button, order,
    h("p.quiet", `Paste both versions in Python, with their imports, and keep each function's name. ${where}`),
    h("div.halves", labelled("The original", areas[0]), labelled("The rewrite", areas[1])), dropped,
    moreOptions(more),
    h("div.row", button, swap, seconds.element));

  /** One file goes where it was dropped, where its name says, or where there is room. */
  async function take(files, target) {
    if (files.length > 2) return fill(dropped, "Drop two files at most: the original and its rewrite.");
    const wishes = [areas.indexOf(target), [0, -1, 1][versionOf(files[0]) + 1], areas.findIndex((area) => !area.value), 1];
    const places = files.length > 1 ? [0, 1] : [wishes.find((at) => at >= 0)];
    if (places.some((at) => areas[at].value)) seconds.control.value = "";
    const ordered = originalFirst(files);
    const texts = await Promise.all(ordered.map((file) => file.text()));
    places.forEach((at, own) => ([areas[at].value, names[at]] = [texts[own], ordered[own].name]));
    sayNames();
  }
  return { element, take };
}
