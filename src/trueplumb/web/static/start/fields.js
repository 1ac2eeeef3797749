// A field for each option, from its definition. A field is an element, and the value that it stands for.

import { upload } from "../api.js";
import { errorBox, fill, h, labelled, newId, option, showError } from "../dom.js";
import { numberIn } from "../starter.js";

// How the options that instruments share are shown.
const USUAL = {
  gold: { role: "true label", ofLabels: true },
  labels: { governs: ["gold"] },
  text: { role: "text" },
  group: { role: "group" },
  classes: { placeholder: "low, medium, high" },
  sheet: { placeholder: "The only one" },
  limit: { placeholder: "All" },
  tolerance: { placeholder: "Default: 0.05" },
};

/** Return an instrument's fields by name. `styles` adds what its script says of each, such as a `placeholder`. */
export function fieldsOf({ options }, health, styles = {}) {
  return new Map(options.map((own) => [own.name, fieldOf({ ...own, ...USUAL[own.name], ...styles[own.name] }, health)]));
}

function fieldOf(own, health) {
  if (own.takes === "file") return file(own, health);
  if (own.takes === "model") return model(own, health);
  if (own.takes === "column, file or model") return columnOrModel(own, health);
  if (own.takes.startsWith("column")) return own.several && !own.single ? columns(own) : column(own);
  if (own.choices.length) return own.several ? choices(own) : choice(own);
  return { switch: check, text }[own.type]?.(own) ?? number(own);
}

/** A report names an option by its `flag`, so that is shown too. */
function field(own, control, value, more = {}) {
  const element = labelled(own.label, control, own.hint);
  element.firstChild.after(h("code.flag", own.flag));
  return { name: own.name, label: own.label, help: own.hint ? null : own.help, element, control, value, ...more };
}

function text(own) {
  const input = h("input", { type: "text", placeholder: own.placeholder ?? String(own.default ?? ""), autocomplete: "off", spellcheck: "false" });
  const value = () => (own.several ? input.value.split(",").map((part) => part.trim()) : input.value.trim());
  return field(own, input, () => (input.value.trim() ? value() : null));
}

function number(own) {
  const { min, max, value, placeholder = own.default } = own;
  const input = h("input", { type: "number", step: own.type === "integer" ? 1 : "any", min, max, value, placeholder });
  return field(own, input, () => numberIn(input, own.unit));
}

function choice(own) {
  const select = h("select", option("", own.placeholder ?? own.default ?? "Automatic"), own.choices.map((name) => option(name, own.shown?.[name])));
  return field(own, select, () => select.value || null);
}

/** A column by its name. `role` is what the server calls it when it picks one itself. One that is `ofLabels` is of any file of labels, and `words` are offered too. */
function column(own) {
  const [select, { role }] = [h("select"), own];
  const update = (preview) => {
    const [columns, kept] = [[...new Set([...((own.ofLabels && preview.label_columns) || offered(preview)), ...(own.words ?? [])])], select.value];
    const found = columns.find((name) => preview.roles[name] === role);
    fill(select, option("", role && found && !kept ? `Found: ${found}` : role ? "Automatic" : "None"), columns.map((name) => option(name)));
    select.value = columns.includes(kept) ? kept : "";
  };
  return field(own, select, () => select.value || null, { update });
}

function columnOrModel(definition, health) {
  const own = model({ ...definition, nameLabel: "Name of the model to escalate to" }, health);
  const group = h("optgroup", { label: "Columns" });
  own.control.firstChild.after(group);
  function update({ columns }) {
    const kept = own.control.value;
    fill(group, columns.map((name) => option(name)));
    own.control.value = [...own.control.options].some(({ value }) => value === kept) ? kept : "";
  }
  return { ...own, update };
}

function several(definition, summarise) {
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
  const own = field(definition, control, value, { offer });
  const title = h("span.label", { id: newId() }, own.label);
  own.element.firstChild.replaceWith(title);
  summary.id = newId();
  summary.setAttribute("aria-labelledby", `${title.id} ${summary.id}`);
  return own;
}

const offered = ({ columns, paths = [] }) => [...columns, ...paths];

function columns({ role, ...definition }) {
  const own = several(definition, ({ roles }) => {
    const found = Object.keys(roles).filter((column) => roles[column] === role);
    return found.length ? `Found: ${found.join(", ")}` : role ? "Automatic" : "None";
  });
  return { ...own, update: (preview) => own.offer([...offered(preview), ...(definition.words ?? [])], preview) };
}

function choices(definition) {
  const own = several(definition, () => definition.placeholder ?? "Automatic");
  return { ...own, update: (preview) => own.offer(definition.choices, preview) };
}

function check(definition) {
  const box = h("input", { type: "checkbox", checked: definition.default });
  const own = field(definition, box, () => (box.checked === definition.default ? null : box.checked));
  own.element.classList.add("check");
  return own;
}

/** Where it takes several, files add up. The fields that it `governs` are cleared once none of its earlier files is left. */
function file(definition, health) {
  const { several: multiple, governs = [] } = definition;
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
  const own = field(definition, input, () => (multiple ? kept.map(({ id }) => id) : kept[0]?.id), { take, hold, ready: () => arriving });
  own.element.append(list, box);
  return own;
}

/** With no choice, the file tells whether the usual one is asked, unless its placeholder is `fixed`. */
function model(definition, health) {
  const usual = definition.placeholder ?? (definition.default || "None");
  const first = option("", usual);
  const select = h("select", first, health.models.map(({ model, what, needs }) =>
    h("option", { value: model, disabled: !!needs }, `${model} — ${needs ? `needs ${needs}` : what}`)));
  const name = h("input", { type: "text", hidden: true, "aria-label": definition.nameLabel ?? "The model's name", autocomplete: "off", spellcheck: "false" });
  const takes = () => health.models.find((own) => own.model === select.value)?.takes;
  select.addEventListener("input", () => {
    name.hidden = !takes();
    name.placeholder = takes() === "name" ? "Its name there, such as gpt-6-luna" : "ORG/MODEL on the Hugging Face hub";
  });
  const value = () => (takes() ? `${select.value}:${name.value.trim()}` : select.value || null);
  function update({ asks, problem }) {
    if (select.value || !definition.placeholder || definition.fixed) return;
    fill(first, asks ? usual : problem ? "Automatic" : "None: the file holds the answers");
    for (const other of select.options) other.hidden = asks && usual.startsWith(`${other.value} `);
  }
  const own = field(definition, select, value, { update });
  own.element.classList.add("wide");
  own.element.append(name);
  return own;
}
