// The form of an instrument's options: drop a file, see how it was read and what it costs, run.
//
// Its script's `layout` may give:
//   drop      the invitation to drop a file, and a line under it
//   instead   the option that can stand in for a file
//   doubt     (preview) => how unlikely it is that a file was read with its own labels, if the two may be dropped together
//   reading   the options that say how the file is read, shown first
//   running   the options shown next; all the rest are under "More options"
//   lacks     (order, preview) => the next step, while an order cannot run yet
//   lacking   how the server's message for that starts, which is then not shown too
//   button    what starts it, if not "Run"
//   styles    for each option, what fields.js is to know besides its definition

import { post, upload } from "../api.js";
import { errorBox, fill, h, labelled, prose, showError } from "../dom.js";
import { fieldsOf } from "./fields.js";
import { labelsLast } from "./pairs.js";
import { numberIn, startingForm } from "../starter.js";
import { count, counted } from "../words.js";

const PAUSE_MS = 250;
// The drop zone and the consent stand for these.
const APART = ["file", "max_cost_usd", "yes"];

export function fileForm(instrument, health) {
  const { name, options, layout = {} } = instrument;
  const source = options.find((own) => own.name === "file");
  const { drop = ["Drop a file", source?.help], doubt: takesLabels } = layout;
  const fields = () => fieldsOf(instrument, health, layout.styles);
  if (!source) return { element: choicesFor({ instrument: name }, null, fields(), layout).element, take() {} };
  const instead = fields().get(layout.instead);
  const picker = h("input.unseen", { type: "file", multiple: !!takesLabels, oninput: () => take([...picker.files]) });
  const invitation = () => [h("strong", drop[0]), " or ", h("u", "choose one"), h("small", drop[1])];
  const zoneText = h("span", invitation());
  const hovering = (on) => () => zone.classList.toggle("over", on);
  const zone = h("label.drop", { ondragover: hovering(true), ondragleave: hovering(false), ondrop: hovering(false) }, picker, zoneText);
  const [dropBox, said, place] = [errorBox(), h("p.quiet.note", { role: "status" }), h("div")];
  let choices, turn;

  /** Each file or task gets fields of its own, so that nothing chosen for one can reach the next. */
  function clear() {
    fill(said, choices?.touched() && "The earlier choices were cleared.");
    choices = null;
    fill(place);
    fill(zoneText, invitation());
    zone.classList.remove("filled");
    zone.ariaBusy = "false";
    showError(dropBox, null);
    return (turn = Symbol());
  }

  function open(chosen, labels) {
    choices = choicesFor({ instrument: name, ...chosen }, labels, fields(), layout);
    fill(place, choices.element);
  }

  function openFiles([file, labels]) {
    fill(zoneText, h("strong", file.name), " ", h("u", "Choose another"));
    zone.classList.add("filled");
    const swap = h("button.link", { type: "button", onclick: () => (clear(), openFiles([labels, file]), said.lastChild.focus()) }, "Swap the two");
    if (labels) fill(said, said.textContent, ` The true labels are taken from ${labels.name}. `, swap);
    open({ file: file.id }, labels);
  }

  /** Of two files, the labels are the one that makes sense as labels. If both do, the names decide. */
  async function sensible(pair) {
    const doubt = async ([file, labels]) => layout.doubt(await post("api/page/preview", { instrument: name, file: file.id, labels: labels.id }));
    const first = await doubt(pair);
    return first && (await doubt(pair.toReversed())) < first ? pair.toReversed() : pair;
  }

  async function take(files, target) {
    picker.value = "";
    if (!files.length || choices?.takeAt(target, files)) return;
    if (files.length > (takesLabels ? 2 : 1)) return showError(dropBox, `Drop one file here${takesLabels ? ", or one and its labels" : ""}.`);
    const mine = clear();
    if (instead) instead.control.value = "";
    zone.ariaBusy = "true";
    try {
      let kept = await Promise.all(labelsLast(files).map((own) => upload(own, health.most_bytes)));
      if (kept.length > 1) kept = await sensible(kept);
      if (mine === turn) openFiles(kept);
    } catch (error) {
      if (mine === turn) showError(dropBox, error);
    }
    if (mine === turn) zone.ariaBusy = "false";
  }

  place.addEventListener("input", (event) => event.detail?.outdates?.length && fill(said));
  instead?.control.addEventListener("input", () => (clear(), instead.value() && open({ [instead.name]: instead.value() })));
  return { element: h("div", zone, dropBox, instead && grid([instead]), said, place), take };
}

/** How one `source` is read and run: its fields, their preview, and the button. */
function choicesFor(source, labels, byName, layout) {
  const named = (name) => byName.get(name);
  const fields = [...byName.values()].filter(({ name }) => ![...APART, layout.instead].includes(name));
  const [reading, running] = [layout.reading ?? [], layout.running ?? []].map((names) => names.map(named));
  const more = fields.filter((field) => ![...reading, ...running].includes(field));
  const [seen, estimate, problem] = [h("div.seen"), h("div.estimate", { role: "status" }), errorBox()];
  const consent = consentFields();
  const options = moreOptions(more, !!labels || !layout.running);
  const button = h("button.primary", layout.button ?? "Run");
  const readingFields = grid(reading);
  let timer, turn, looking, touched = false;

  async function request() {
    fill(problem);
    await Promise.all(fields.map((field) => field.ready?.()));
    return ["api/runs", { ...order(), ...consent.value() }, (message) => marked(fields, message)];
  }
  const element = startingForm(button, request, seen, readingFields, grid(running), options, estimate, consent.element, problem, h("div.row", button));

  element.addEventListener("input", (event) => {
    touched = true;
    if (consent.element.contains(event.target)) return;
    for (const name of event.detail?.outdates ?? []) named(name).control.value = "";
    consent.withdraw();
    clearTimeout(timer);
    turn = null;
    timer = setTimeout(look, PAUSE_MS);
  });
  element.addEventListener("invalid", (event) => options.contains(event.target) && (options.open = true), true);

  function order() {
    return { ...source, ...valuesOf(fields) };
  }

  async function look() {
    const mine = (turn = Symbol());
    estimate.ariaBusy = "true";
    fill(estimate, h("p.quiet", "Reading, and working out the cost…"));
    // One at a time, and only the newest: a large file takes seconds to read.
    await looking;
    if (mine !== turn) return;
    // The browser knows a number's limits in the field's own unit.
    const outside = fields.find(({ control }) => control.validity?.rangeOverflow || control.validity?.rangeUnderflow);
    if (outside) {
      estimate.ariaBusy = "false";
      fill(estimate);
      return showError(problem, marked(fields, `\`${outside.name}\`: ${outside.control.validationMessage}`));
    }
    const found = await (looking = post("api/page/preview", order()).catch((error) => ({ problem: error.message })));
    if (mine !== turn) return;
    estimate.ariaBusy = "false";
    if (found.columns) {
      for (const field of fields) field.update?.(found);
      readingFields.hidden = !found.columns.length;
      fill(seen, howItWasRead({ ...found, notes: found.notes.map((note) => withLabels(fields, note)) }));
    }
    const next = layout.lacks?.(order(), found);
    fill(estimate, next ? h("p", next) : !found.problem && costOf(found));
    consent.offer(found.estimates ?? []);
    fill(element.lastChild);
    const wrong = next && found.problem?.startsWith(layout.lacking) ? "" : found.problem ?? "";
    showError(problem, marked(fields, wrong));
  }

  /** Give files to the field that they were dropped on, if that takes any. */
  function takeAt(target, files) {
    const field = fields.find((own) => own.take && own.element.contains(target));
    field?.take(files);
    return !!field;
  }

  if (labels) named("labels").hold([labels]);
  look();
  return { element, takeAt, touched: () => touched };
}

/** The server names an option by its field, and the form by its label. */
const withLabels = (fields, message) => fields.reduce((text, { name, label }) => text.replaceAll(`\`${name}\``, `“${label}”`), message);

/** Point at the fields that a message names, and return it with their labels. */
export function marked(fields, message) {
  for (const { name, control } of fields) {
    control.ariaInvalid = message.includes(`\`${name}\``);
    if (control.ariaInvalid === "true") control.closest(".options")?.setAttribute("open", "");
  }
  return withLabels(fields, message);
}

const grid = (fields) => h("div.fields", fields.map((field) => field.element));

/** These are seldom used, so each has its help under it. */
export function moreOptions(fields, open = false) {
  for (const { element, help } of fields) if (help) element.append(h("small", prose(help)));
  return h("details.options", { open }, h("summary", "More options"), grid(fields));
}

export const valuesOf = (fields) => Object.fromEntries(fields.map((field) => [field.name, field.value()]).filter(([, value]) => value != null));

function howItWasRead({ columns, cells, rows, roles, read_as, notes }) {
  const shown = columns.slice(0, cells[0]?.length ?? 0);
  const role = (name) => (Object.hasOwn(roles, name) ? roles[name] : null);
  const used = (name) => (role(name) ? ".used" : "");
  const size = rows && `${counted(rows, "row")}${shown.length < columns.length ? ` and ${count(columns.length)} columns` : ""}. `;
  return [
    shown.length > 0 && h("div.scroll", { tabindex: 0 }, h("table.sample",
      h("thead", h("tr", shown.map((name) => h(`th${used(name)}`, { scope: "col" }, h("small", role(name)), name)))),
      h("tbody", cells.map((row) => h("tr", row.map((cell, at) => h(`td${used(shown[at])}`, cell))))))),
    h("p", size, prose(read_as)),
    notes.length > 0 && h("ul.notes", notes.map((note) => h("li", prose(note)))),
  ];
}

function costOf({ estimates }) {
  const said = estimates.map(({ text }) => text).join(" ");
  return h("p", h("strong", "Cost. "), said || "No model is asked, so there is none.");
}

/** Paid work needs a ceiling or, if it `mayLack` one, a tick that lapses whenever the order changes. */
export function consentFields(label = "Spend at most, in dollars", mayLack = true) {
  const ceiling = h("input", { type: "number", min: 0, step: "any", oninput: () => (typed = ceiling.value !== "") });
  const yes = h("input", { type: "checkbox", oninput: () => (ceiling.disabled = yes.checked) });
  const element = h("div.row", { hidden: true }, labelled(label, ceiling), mayLack && h("label.tick", yes, "Run with no ceiling"));
  let typed = false;
  return {
    element,
    value() {
      if (element.hidden) return {};
      if (yes.checked) return { yes: true };
      if (ceiling.value === "") throw new Error(`This costs money. Give a ceiling${mayLack ? ", or tick that there is none" : ""}.`);
      return { max_cost_usd: numberIn(ceiling) };
    },
    withdraw: () => (yes.checked = ceiling.disabled = false),
    offer(estimates, given) {
      const paid = estimates.filter((own) => own.paid);
      const most = paid.reduce((sum, own) => sum + (own.most ?? NaN), 0);
      element.hidden = !paid.length;
      if (!typed) ceiling.value = given ?? (most >= 0 ? (Math.ceil(100 * most) / 100).toFixed(2) : "");
    },
  };
}
