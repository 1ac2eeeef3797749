// A labelling: one row at a time, beside the verdict so far.

import { act, filePath, kept, runPath, signed, view } from "../../api.js";
import { errorBox, fill, folded, h, loading, prose, showError } from "../../dom.js";
import { plot } from "../../plot.js";
import { sections } from "../../sections.js";
import { starter } from "../../starter.js";
import { count, counted, percent, when } from "../../words.js";
import { chooser } from "./chooser.js";

const SEAT = "trueplumb.seat";
const [WORTH_SAYING, FIGURES_EVERY] = [5, 5];

export const layout = {
  drop: ["Drop unlabelled predictions", "You label the rows that teach most, until the verdict settles. The same file continues its labelling, and a filled sheet adds to it."],
  reading: ["text", "predicted", "probability", "classes"],
  running: ["max_error", "model"],
  button: "Start labelling",
  styles: {
    model: { placeholder: "You, on this page", fixed: true },
    max_error: { label: "Largest error, in %", min: 0.001, max: 99, unit: 100, placeholder: "Optional: finds a threshold", flag: "" },
    min_precision: { placeholder: "0.9 for 90%" },
    min_recall: { placeholder: "0.9 for 90%" },
    max_fpr: { placeholder: "0.01 for 1%" },
    predicted: { role: "predicted label" },
    probability: { role: "probability" },
    classes: { placeholder: "Those in the file" },
    scale: { shown: { probability: "Probabilities", percent: "Percentages", logit: "Logits" } },
  },
};

/** A tab keeps its seat through a reload. It is stored only meanwhile, so that a copy of the tab gets another. */
const seat = kept(() => sessionStorage.getItem(SEAT)) ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
const forget = () => kept(() => sessionStorage.removeItem(SEAT));
forget();
addEventListener("pageshow", forget);
addEventListener("pagehide", () => kept(() => sessionStorage.setItem(SEAT, seat)));

export async function ownView({ run, subject, model, status }, health, signal) {
  if (model || health.replay_only || status === "unreadable") return null;
  // One that takes no labels, such as an archived one, is shown as any run is.
  let now = await act(run, "turn", { seat }).catch((error) => (error.status === 422 ? null : Promise.reject(error))), busy = false;
  if (!now) return null;
  const [row, last, tally, box] = [h("div.shown"), h("p.last", { role: "status" }), h("p.quiet"), errorBox()];
  const [rulings, plots, others, ending] = [h("div.verdicts"), h("div.plots.card"), h("div.row"), h("div")];
  const choices = chooser((label) => send("label", { row: now.item.row, label }));
  const skip = () => now.item && send("skip", { row: now.item.row });
  const undo = () => now.last && send("undo", { row: now.last.row });
  const mayReveal = () => !now.judge && now.last?.label != null && !now.last.is_seen;
  const reveal = () => mayReveal() && send("reveal", { row: now.last.row });
  const [skipButton, undoButton, revealButton] = [["Skip", "→", skip], ["Undo", "←", undo], ["The model's answer", "?", reveal]].map(([name, key, onclick]) =>
    h("button", { type: "button", onclick }, name, " ", h("kbd", { "aria-hidden": "true" }, key)));
  const desk = h("section.card.desk", row, choices.element, ending, box, h("div.row", undoButton, skipButton, last, revealButton));
  const report = h("section.card.report");
  let figures = now;

  /** A key that is pressed while a label is on its way is about a row that nobody has seen. */
  async function send(action, fields) {
    if (busy) return;
    busy = desk.dataset.busy = true;
    try {
      now = await act(run, action, { seat, ...fields });
      if (box.textContent) dispatchEvent(new Event("reachable"));
      showError(box, null);
      draw();
    } catch (error) {
      if (error.status === 401) dispatchEvent(new Event("hashchange"));
      showError(box, `${error.message}${error.status ? "" : " Every earlier label is kept. Once it runs, give this one again."}`);
    } finally {
      busy = desk.dataset.busy = false;
    }
  }

  function draw() {
    const { item, labelled, skipped, elsewhere } = now;
    if (areFiguresDue(figures, now)) figures = now;
    fill(row, item && shown(item)).scrollTop = 0;
    row.dataset.row = item?.row ?? "";
    choices.offer(item);
    fill(ending, !item && whatNext(run, now));
    [skipButton.hidden, undoButton.disabled, revealButton.hidden] = [!item, !now.last, !mayReveal()];
    fill(last, now.last && told(now.last));
    fill(tally, [`${count(labelled)} labelled`, skipped && `${count(skipped)} skipped`, elsewhere && `${count(elsewhere)} with others`].filter(Boolean).join(" · "));
    const waits = item && now.unused >= WORTH_SAYING && elsewhere > 0;
    fill(rulings, sections(figures.rulings), waits && h("p.notice", `${counted(now.unused, "label")} cannot count until the rows with others are back. If nobody is labelling those, take them over.`),
      now.total && h("progress", { max: now.total, value: labelled + skipped, "aria-label": "Labelled" }));
    fill(plots, figures.plots.map(widened));
    const take = (n, text, which) => n > 0 && h("button", { type: "button", onclick: () => send("take", { which }) }, text);
    fill(others, take(skipped, "Go over the skipped rows", "skipped"), take(elsewhere, `Take over the ${counted(elsewhere, "row")} with others`, "held"),
      h("a", { href: signed(filePath(run, "labels.csv")) }, "Download the labels"), h("a", { href: signed(`${runPath(run)}/zip`) }, "Download the run"));
    fill(report, folded(h("h2", "The whole report"), () => {
      const whole = h("div");
      loading(whole, async () => sections((await view(run, "report")).page));
      return whole;
    }));
    if (desk.getBoundingClientRect().top < 0) desk.scrollIntoView();
  }

  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const typing = target.matches("input") && target.value !== "";
    const action = altKey ? null
      : ctrlKey || metaKey ? key === "z" && !typing && undo
      : (!typing && { ArrowLeft: undo, ArrowRight: skip, "?": !now.item?.choices.includes("?") && reveal }[key]) || choices.actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key === "ArrowUp" || key === "ArrowDown") action();
  }, { signal });
  draw();
  return [
    h("header.title", h("div", h("p.crumb", h("span.quiet", when(run))), h("h1", `Labelling of ${subject}`), tally)),
    h("div.labelling", h("div", desk, others), h("aside", rulings, plots)),
    report,
  ];
}

/** Figures that moved with each label would tell whether the model was right, while that label can still be changed. */
function areFiguresDue(last, now) {
  const verdicts = (own) => own.rulings.map(({ verdict }) => verdict).join();
  return !now.item || !last.plots.length || Math.abs(now.labelled - last.labelled) >= FIGURES_EVERY || verdicts(now) !== verdicts(last);
}

/** An axis of a few labels would have ticks between them. A limit is drawn all the way across. */
function widened(spec) {
  const x_range = [0, Math.max(spec.x_range[1], 10)];
  return plot({ ...spec, x_range, height: 220, layers: spec.layers.map((own) => (own.tone === "plain" ? { ...own, x: x_range } : own)) });
}

function shown({ text, fields, question, about, fixed }) {
  return [
    fields.length > 0 && h("dl", fields.map(([name, value]) => h("div", h("dt", name), h("dd.prose", value)))),
    text && h("p.prose.text", { tabindex: 0 }, text),
    h("h2", question),
    about && h("p.prose", h("strong", about)),
    fixed != null && h("p.notice", "The model's answer to this row has been shown, so any label but ", h("strong", fixed), " counts as a skip. Someone else can settle it, on a sheet of the skipped rows."),
  ];
}

/** The model's answer, which the server tells only with a label, and on request. */
function told({ label, answer, probability, right }) {
  if (label == null) return "Skipped. It counts against a pass until it has a label.";
  const sure = probability == null ? "" : `, at ${percent(probability)}`;
  return ["Last saved: ", h("strong", label), ". ", right != null && h(right ? "span.agrees" : "span.differs",
    answer == null ? `The model was ${right ? "right" : "wrong"}` : ["The model said ", right ? "the same" : h("strong", answer)], sure, ".")];
}

function whatNext(run, { next, judge, has_policy, is_settled }) {
  const button = h("button.primary", { type: "button", onclick: () => start() }, "Validate the judge");
  const { start, messages } = starter(button, () => ["api/runs", { instrument: "judge", file: [`run:${judge}`], labels: [`run:${run}/labels.csv`] }]);
  return [
    h("h2", is_settled ? "That is enough" : "There is no row to label"), h("p", prose(next)),
    h("div.row", judge && button, has_policy && h("a.button", { href: signed(`${runPath(run)}/policy`) }, "Download the policy")), messages,
  ];
}
