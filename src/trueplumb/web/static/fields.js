// The fields of each instrument's form. A field is an element, and the value that it stands for.

import { upload } from "./api.js";
import { errorBox, fill, h, labelled, newId, option, showError } from "./dom.js";
import { numberIn } from "./starter.js";

/** `flag` is the command line's name for the field, which the messages use. */
function field(name, label, control, value, more = {}) {
  const flag = more.flag ?? `--${name.replaceAll("_", "-")}`;
  const element = labelled(label, control, more.hint);
  element.firstChild.after(h("code.flag", flag));
  return { name, flag, element, control, value, ...more };
}

function text(name, label, placeholder, more) {
  const input = h("input", { type: "text", placeholder, autocomplete: "off", spellcheck: "false" });
  return field(name, label, input, () => input.value.trim() || null, more);
}

function classes() {
  const own = text("classes", "Classes, in order", "low, medium, high");
  return { ...own, value: () => own.value()?.split(",").map((name) => name.trim()) };
}

function number(name, label, attributes, { unit, ...more } = {}) {
  const input = h("input", { type: "number", step: "any", min: 0, ...attributes });
  return field(name, label, input, () => numberIn(input, unit), more);
}

function choice(name, label, options, more) {
  const select = h("select", Object.entries(options).map(([value, shown]) => option(value, shown)));
  return field(name, label, select, () => select.value || null, more);
}

/** A column by its name. `role` is what the server calls it when it picks one itself. */
function column(name, label, role, columnsOf = ({ columns }) => columns) {
  const select = h("select");
  const update = (preview) => {
    const [columns, kept] = [columnsOf(preview), select.value];
    const found = columns.find((own) => preview.roles[own] === role);
    fill(select, option("", role && found && !kept ? `Found: ${found}` : role ? "Automatic" : "None"), columns.map((own) => option(own)));
    select.value = columns.includes(kept) ? kept : "";
  };
  return field(name, label, select, () => select.value || null, { update });
}

/** With a file of labels, the column is one of that file's. */
const gold = (label, role) => column("gold", label, role, ({ label_columns, columns }) => label_columns ?? columns);

function several(name, label, summarise) {
  const [summary, list] = [h("summary"), h("div.choices")];
  const value = () => [...list.querySelectorAll(":checked")].map((box) => box.value);
  const control = h("details.select", { onkeydown: (event) => event.key === "Escape" && (control.open = false) }, summary, list);
  let offered;
  function offer(names, preview) {
    if (offered !== (offered = JSON.stringify(names))) {
      fill(list, names.map((own) => h("label", h("input", { type: "checkbox", value: own }), own)));
    }
    fill(summary, value().join(", ") || summarise(preview));
  }
  const own = field(name, label, control, value, { offer });
  const title = h("span.label", { id: newId() }, label);
  own.element.firstChild.replaceWith(title);
  summary.id = newId();
  summary.setAttribute("aria-labelledby", `${title.id} ${summary.id}`);
  return own;
}

function columns(name, label, role) {
  const own = several(name, label, ({ roles }) => {
    const found = Object.keys(roles).filter((column) => roles[column] === role);
    return found.length ? `Found: ${found.join(", ")}` : role ? "Automatic" : "None";
  });
  return { ...own, update: (preview) => own.offer(preview.columns, preview) };
}

function suites(health) {
  const own = several("suite", "Suites", () => "All");
  return { ...own, update: (preview) => own.offer(Object.keys(health.suites), preview) };
}

function check(name, label) {
  const box = h("input", { type: "checkbox" });
  const own = field(name, label, box, () => box.checked);
  own.element.classList.add("check");
  return own;
}

/** With `multiple`, files add up. The fields that it `governs` are cleared once none of its earlier files is left. */
function file(health, name, label, { multiple = false, governs = [], ...more } = {}) {
  let kept = [], arriving = Promise.resolve();
  const [box, list] = [errorBox(), h("ul.kept")];
  const input = h("input", { type: "file", multiple, oninput: (event) => (event.stopPropagation(), take([...input.files])) });
  const item = (own) => h("li", own.name, " ",
    h("button.link", { type: "button", "aria-label": `Remove ${own.name}`, onclick: () => (change(kept.filter((other) => other !== own)), input.focus()) }, "Remove"));
  const hold = (files) => fill(list, (kept = files).map(item));

  function change(files) {
    const outdates = kept.some(({ id }) => files.some((own) => own.id === id)) ? [] : governs;
    hold(files);
    list.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: { outdates } }));
  }

  async function add(files) {
    if (files.length > 1 && !multiple) throw new Error("Give one file here.");
    const added = await Promise.all(files.map((own) => upload(own, health.most_bytes)));
    change([...kept.filter(({ id }) => multiple && !added.some((own) => own.id === id)), ...added]);
  }

  function take(files) {
    input.value = "";
    if (!files.length) return;
    showError(box, null);
    const adding = (arriving = arriving.catch(() => {}).then(() => add(files)));
    adding.catch((error) => {
      showError(box, error);
      if (arriving === adding) arriving = Promise.resolve();
    });
  }
  // A run waits until the field is `ready`, or it would start without a file that is on its way.
  const own = field(name, label, input, () => (multiple ? kept.map(({ id }) => id) : kept[0]?.id), { take, hold, ready: () => arriving, ...more });
  own.element.append(list, box);
  return own;
}

function model(health, label, usual) {
  const first = option("", usual);
  const select = h("select", first, health.models.map(({ model, what, needs }) =>
    h("option", { value: model, disabled: !!needs }, `${model} — ${needs ? `needs ${needs}` : what}`)));
  const name = h("input", { type: "text", hidden: true, "aria-label": "The model's name", autocomplete: "off", spellcheck: "false" });
  const takes = () => health.models.find((own) => own.model === select.value)?.takes;
  select.addEventListener("input", () => {
    name.hidden = !takes();
    name.placeholder = takes() === "name" ? "Its name there, such as gpt-4o-mini" : "ORG/MODEL on the Hugging Face hub";
  });
  const value = () => (takes() ? `${select.value}:${name.value.trim()}` : select.value || null);
  function update({ asks, problem }) {
    if (select.value) return;
    fill(first, asks ? usual : problem ? "Automatic" : "None: the file holds the answers");
    for (const other of select.options) other.hidden = asks && usual.startsWith(`${other.value} `);
  }
  const own = field("model", label, select, value, { update });
  own.element.classList.add("wide");
  own.element.append(name);
  return own;
}

const named = (names) => Object.fromEntries(names.map((name) => [name, name]));
const EMBEDDED = "embedded — a small sentence encoder";
const limit = (label, value) => number("limit", label, { min: 1, step: 1, value, placeholder: "All" });
const tolerance = () => number("tolerance", "Tolerance", { max: 0.999, placeholder: "Default: 0.05" });
const sheet = () => text("sheet", "Sheet of a workbook", "The only one");
const labels = (health) => file(health, "labels", "File of true labels", { flag: "--gold FILE", governs: ["gold"] });
const groups = () => [column("group", "Rows that go together", "group"), check("no_group", "Make no groups")];
const aboutTexts = (health) => [
  file(health, "question", "The question (YAML)"),
  file(health, "examples", "Examples to learn from"),
  classes(), check("ordered", "The classes are levels"), ...groups(), sheet(),
];

/** For each instrument: what to drop, the fields that say how it is read and how it is run, and the rest. */
export const FORMS = {
  calibration: (health) => ({
    drop: ["Drop a file of predictions", "Each row needs a true label, and a probability or a text for a model to answer. CSV, JSON, Parquet, xlsx, npz and more."],
    takesLabels: true,
    reading: [
      gold("True label", "true label"), column("predicted", "Model's answer", "predicted label"),
      columns("probability", "Probability", "probability"), column("text", "Text", "text"),
    ],
    running: [
      model(health, "Model", EMBEDDED),
      number("max_error", "Largest error, in %", { min: 0.001, max: 99, placeholder: "Optional: finds a threshold" }, { unit: 100, flag: "" }),
    ],
    more: [
      labels(health), column("correct", "Right or wrong", "right or wrong"), text("positive", "The class that is yes", "Automatic"),
      choice("scale", "The numbers are", { "": "Automatic", probability: "Probabilities", percent: "Percentages", logit: "Logits" }),
      columns("by", "A verdict for each"), tolerance(), limit("Rows to sample"), ...aboutTexts(health),
    ],
  }),
  stress: (health) => ({
    drop: ["Drop a file of texts and labels", "Each text is asked again, with one thing changed at a time."],
    takesLabels: true,
    instead: choice("task", "Or generate the items", { "": "Choose a task…", ...named(health.tasks) }, { flag: "" }),
    reading: [gold("True label", "true label"), column("text", "Text", "text")],
    running: [model(health, "Model", EMBEDDED), number("limit", "Items to sample", { min: 1, step: 1, value: 200, placeholder: "500" }), suites(health)],
    more: [labels(health), tolerance(), ...aboutTexts(health)],
  }),
  identity: (health) => ({
    drop: ["Drop an archive of responses", "It is set against a reference, whose producers you trust."],
    lacks: ({ against }) => !against.length && "Next, add the reference.",
    reading: [column("response", "Responses", "response"), column("item", "Item", "item")],
    running: [
      file(health, "against", "The reference", { multiple: true, hint: "An earlier archive, one archive for each candidate, or a fitted model. Files add up." }),
      text("route", "Credited to", "As the file says"), text("window", "Collected in", "2026-06-01/2026-06-30"),
    ],
    more: [column("group", "Rows that go together", "group"), text("task", "The reference's task", "Automatic"), sheet()],
  }),
  judge: (health) => ({
    drop: ["Drop a file of conversations", "Lists of messages, ShareGPT, or a table of turns."],
    lacks: ({ pack, checks }) => !pack && !checks && "Next, choose the checks.",
    reading: [],
    running: [
      choice("pack", "Checks", { "": "Choose a pack…", ...named(health.packs) }, { flag: "--checks" }),
      model(health, "Judge", "entailment — a small model that runs here"), limit("Sample size"),
    ],
    more: [
      file(health, "checks", "Own checks (YAML)", { hint: "They are added to those of any pack." }),
      file(health, "labels", "Labels to test the judge", { multiple: true, governs: ["gold", "failed"], hint: "Sheets add up, and a later label corrects an earlier one." }),
      gold("Column of labels"), text("failed", "The label of a failure", "Such as true"),
      text("assistant", "The speaker to judge", "Automatic"), tolerance(), ...groups(), sheet(),
    ],
  }),
};
