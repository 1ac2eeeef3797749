// The form of an instrument that takes a file: drop it, see how it was read and what it costs, run.

import { post, upload } from "./api.js";
import { errorBox, fill, h, labelled, prose, showError } from "./dom.js";
import { FORMS } from "./fields.js";
import { numberIn, startingForm } from "./starter.js";
import { count, counted } from "./words.js";

const PAUSE_MS = 250;

export function fileForm(instrument, health) {
  const { drop, second, instead, lacks, reading, running, more } = FORMS[instrument](health);
  const fields = [instead, ...reading, ...running, ...more].filter(Boolean);
  let file, timer, turn, looking;

  const picker = h("input.unseen", { type: "file", multiple: !!second, oninput: (event) => (event.stopPropagation(), take([...picker.files])) });
  const zoneText = h("span", h("strong", drop[0]), " or ", h("u", "choose one"), h("small", drop[1]));
  const hovering = (on) => () => zone.classList.toggle("over", on);
  const zone = h("label.drop", { ondragover: hovering(true), ondragleave: hovering(false), ondrop: hovering(false) }, picker, zoneText);
  const [dropBox, problem] = [errorBox(), errorBox()];
  const [seen, estimate] = [h("div.seen"), h("div.estimate", { role: "status" })];
  const consent = consentFields();
  const options = h("details.options", h("summary", "More options"), grid(more));
  const button = h("button.primary", "Run");
  const readingFields = grid(reading);
  const rest = h("div", { hidden: true }, seen, readingFields, grid(running), options, estimate, consent.element, problem, h("div.row", button));
  const element = startingForm(button, async () => (fill(problem), ["api/runs", { ...order(), ...consent.value() }]),
    zone, dropBox, instead && grid([instead]), rest);

  element.addEventListener("input", (event) => {
    if (consent.element.contains(event.target)) return;
    if (event.target === instead?.control && file) file = void fill(zoneText, h("strong", drop[0]), " or ", h("u", "choose one"));
    consent.withdraw();
    clearTimeout(timer);
    timer = setTimeout(look, PAUSE_MS);
  });
  element.addEventListener("invalid", (event) => options.contains(event.target) && (options.open = true), true);

  function order() {
    const given = fields.map((field) => [field.name, field.value()]).filter(([, value]) => value != null);
    return { instrument, file: file?.id, ...Object.fromEntries(given) };
  }

  /** Of two files, the smaller is taken for the labels, and is shown as that. */
  async function take(files) {
    if (!files.length) return;
    const [first, other, ...extra] = files.sort((a, b) => b.size - a.size);
    const labels = fields.find((field) => field.name === second);
    if (extra.length || (other && !labels)) return showError(dropBox, `Drop one file here${labels ? ", or one and its labels" : ""}.`);
    showError(dropBox, null);
    zone.ariaBusy = "true";
    try {
      file = await upload(first, health.most_bytes);
      for (const field of fields) field.reset?.();
      if (instead) instead.control.value = "";
      consent.withdraw();
      fill(zoneText, h("strong", file.name), " ", h("u", "Choose another"));
      zone.classList.add("filled");
      if (other || labels?.value()) await labels.take(other ? [other] : []);
      if (other) options.open = true;
      await look();
    } catch (error) {
      showError(dropBox, error);
    } finally {
      picker.value = "";
      zone.ariaBusy = "false";
    }
  }

  async function look() {
    clearTimeout(timer);
    rest.hidden = !file && !instead?.value();
    if (rest.hidden) return;
    const mine = (turn = Symbol());
    estimate.ariaBusy = "true";
    fill(estimate, h("p.quiet", "Reading, and working out the cost…"));
    // One at a time, and only the newest: a large file takes seconds to read.
    await looking;
    if (mine !== turn) return;
    const found = await (looking = post("api/page/preview", order()).catch((error) => ({ problem: error.message })));
    if (mine !== turn) return;
    estimate.ariaBusy = "false";
    if (found.columns) {
      for (const field of fields) field.update?.(found);
      readingFields.hidden = !found.columns.length;
      fill(seen, howItWasRead(found));
    }
    const next = lacks?.(order());
    fill(estimate, next ? h("p", next) : !found.problem && costOf(found));
    consent.offer(found.estimates ?? []);
    fill(element.lastChild);
    showError(problem, found.problem?.startsWith("Choose the checks") ? null : found.problem);
    mark(found.problem ?? "");
  }

  /** Point at the fields that a message names by their flags. */
  function mark(message) {
    for (const { flag, control } of fields) {
      const named = !!flag && new RegExp(`${flag}(?![\\w-])`).test(message);
      control.ariaInvalid = named;
      if (named && options.contains(control)) options.open = true;
    }
  }
  return { element, take };
}

const grid = (fields) => h("div.fields", fields.map((field) => field.element));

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
