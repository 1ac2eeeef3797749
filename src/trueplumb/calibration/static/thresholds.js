// The threshold: drag it, change the costs, and ask for one that keeps its word.

import { findingsOf, runPath, signed, view } from "../../api.js";
import { errorBox, fill, h, labelled, section, stat, svg, verdict } from "../../dom.js";
import { plot } from "../../plot.js";
import { numberIn, startingForm } from "../../starter.js";
import { amount, count, counted, percent, wholePercent } from "../../words.js";

const EXAMPLE = { escalation_cost: 1, error_cost: 10 };
const NO_GUARANTEE = "This threshold was picked by looking at these rows, so new rows will often err more, and save less.";
const STEPS = 1000;

export function thresholdsView({ run, health }, overview, scope) {
  const priced = overview.escalation_cost != null;
  const cost = (name) => h("input", { type: "number", min: 0, step: "any", value: priced ? overview[name] : EXAMPLE[name], oninput: () => ((ownCosts = true), fetchThresholds()) });
  const [escalation, error] = [cost("escalation_cost"), cost("error_cost")];
  if (overview.matrix) error.placeholder = "The run's matrix";
  // The slider stands at the share that is escalated, as the plots' marks do. An arrow moves it by one threshold.
  const slider = h("input", { type: "range", min: 0, max: STEPS, "aria-label": "Threshold", oninput: () => showNearest(slider.value / STEPS), onkeydown(event) {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (step) event.preventDefault();
    if (step && curve?.points[at + step]) show(at + step);
  } });
  const typed = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: "None", onchange() {
    if (typed.value && typed.validity.valid) return fetchThresholds((own = numberIn(typed)));
    fill(box, `A threshold is a probability from 0 to 1, such as 0.9. The figures below are still for ${curve?.points[at].threshold ?? "none"}.`);
  } });
  const [box, stats, charts, promise, costNote] = [errorBox(), h("div.stats", { "aria-busy": "true" }), h("div.halves"), h("div.promise", { role: "status" }), h("p.quiet")];
  const jump = (label, find) => h("button", { type: "button", onclick: () => curve && show(find()) }, label);
  const guaranteedAt = () => curve.points.findIndex((point) => point.guaranteed);
  const toGuaranteed = Object.assign(jump("The guaranteed threshold", guaranteedAt), { hidden: true });
  let curve, at, own, turn, markers = [], ownCosts = priced;

  async function fetchThresholds(wanted = curve?.points[at].threshold) {
    if (escalation.value === "" || (error.value === "" && !overview.matrix)) return fill(box, "Give both costs, in one unit.");
    const mine = (turn = Symbol());
    try {
      const query = { scope, escalation_cost: numberIn(escalation), error_cost: numberIn(error), threshold: wanted ?? own };
      const fresh = await view(run, "thresholds", query);
      if (mine !== turn) return;
      curve = fresh;
    } catch (failure) {
      return mine === turn && fill(box, failure.message);
    } finally {
      stats.ariaBusy = "false";
    }
    fill(box);
    fill(costNote, !ownCosts && "These costs are only an example: put in your own. ",
      curve.second_model ? "The second model's real errors count." : "An escalated row is assumed to be answered rightly.",
      priced && " The SAVING at the top is judged on rows that did not choose its threshold, so it is the one to expect.");
    toGuaranteed.hidden = guaranteedAt() < 0;
    drawCharts();
    const same = curve.points.findIndex(({ threshold }) => threshold === wanted);
    show([same, guaranteedAt(), curve.cheapest].find((place) => place >= 0));
  }

  function drawCharts() {
    const { points, always_act, always_escalate } = curve;
    const acting = points.filter((point) => point.acted);
    const line = (label, tone, list, key) => ({ kind: "Line", label, tone, x: list.map((point) => 1 - point.coverage), y: list.map((point) => point[key]) });
    const better = Math.min(always_act, always_escalate);
    const common = { x_label: "Share of rows escalated", x_range: [0, 1], x_text: wholePercent, width: 460, height: 240 };
    const figures = {
      error: plot({ ...common, y_label: "Error among the rest", y_text: wholePercent,
        layers: [line("Observed", "main", acting, "error"), line("As the model states it", "plain", acting, "stated")] }),
      cost: plot({ ...common, y_label: "Cost a row", layers: [line("With a threshold", "main", points, "cost"),
        { kind: "Line", label: always_act <= always_escalate ? "Always act" : "Always escalate", tone: "plain", x: [0, 1], y: [better, better] }] }),
    };
    markers = Object.entries(figures).map(([key, figure]) => draggable(figure, key));
    fill(charts, Object.values(figures));
  }

  function draggable({ canvas, scale: { X, Y, left, right, top, bottom, width } }, key) {
    const [post, knob] = [svg("path.line"), svg("circle.dot", { r: 6 })];
    const drag = ({ clientX, buttons }) => {
      if (!buttons) return;
      const bounds = canvas.getBoundingClientRect();
      showNearest((((clientX - bounds.left) * width) / bounds.width - left) / (right - left));
    };
    canvas.classList.add("draggable");
    canvas.append(svg("g.brass", post, knob));
    canvas.addEventListener("pointerdown", (event) => (canvas.setPointerCapture(event.pointerId), drag(event)));
    canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && drag(event));
    return (point) => {
      post.setAttribute("d", `M${X(1 - point.coverage)} ${top}V${bottom}`);
      knob.setAttribute("transform", `translate(${X(1 - point.coverage)} ${Y(point[key] ?? 0)})`);
    };
  }

  function showNearest(escalated) {
    const gaps = curve?.points.map((point) => Math.abs(1 - point.coverage - escalated));
    if (gaps) show(gaps.indexOf(Math.min(...gaps)));
  }

  function show(place) {
    const { rows, points, always_act, always_escalate } = curve;
    const point = points[(at = place)];
    slider.value = STEPS * (1 - point.coverage);
    if (!typed.validity.valid) fill(box);
    typed.value = point.threshold ?? "";
    slider.ariaValueText = `${point.threshold ?? "Escalate every row"}: acts on ${percent(point.coverage)} of rows`;
    for (const move of markers) move(point);
    fill(stats,
      stat("Coverage", percent(point.coverage), `acts on ${count(point.acted)} of ${counted(rows, "row")}`),
      stat("Error", point.acted ? percent(point.error) : "none", point.acted ? `${count(point.errors)} wrong; the model states ${percent(point.stated)}` : "no row is acted on"),
      stat("Saving a row, in hindsight", amount(point.saving), `costs ${amount(point.cost)}; always acting ${amount(always_act)}, always escalating ${amount(always_escalate)}`));
    const kind = point.guaranteed ? "good" : "open";
    if (promise.dataset.kind === kind) return;
    promise.className = `promise ${(promise.dataset.kind = kind)}`;
    fill(promise, point.guaranteed ? [verdict("HOLDS"), ` ${curve.promise} The saving carries no guarantee.`] : [h("strong", "No guarantee. "), NO_GUARANTEE]);
  }

  const limit = h("input", { type: "number", min: 0.001, max: 99, step: "any", required: true, value: +(100 * (overview.max_error ?? 0.05)).toPrecision(12) });
  const find = h("button.primary", "Find a guaranteed threshold");
  const decisions = () => ({ max_error: numberIn(limit, 100), ...(ownCosts && { escalation_cost: numberIn(escalation), error_cost: numberIn(error) }) });
  fetchThresholds();
  return section("Where to set the threshold",
    h("p.quiet", "Act on the answers at or above the threshold, and escalate the rest. Drag it here, or on either plot."),
    h("div.scrubber", slider),
    h("div.row", labelled("Act at or above", typed), labelled("An escalation costs", escalation), labelled("An error costs", error),
      jump("The cheapest in hindsight", () => curve.cheapest), toGuaranteed),
    box, stats, promise, charts, costNote,
    h("div.halves.ship",
      !health.replay_only && startingForm(find, () => [`${runPath(run)}/revise`, decisions()], h("h3", "A threshold that keeps its word"),
        h("p.quiet", "This measures the same answers again, as a new run. No model is asked."), h("div.row", labelled("Largest error, in %", limit), find)),
      policy(run)));
}

function policy(run) {
  const element = h("div");
  findingsOf(run).then((findings) => {
    const rules = findings.filter(({ id }) => id === "policy");
    const isOne = rules.length > 0 && new Set(rules.map(({ scope }) => `${scope.type} ${scope.label}`)).size === rules.length;
    fill(element, h("h3", "The policy"), isOne ? [
      h("p.quiet", rules.length > 3 ? `It has a rule for each of ${rules.length} labels.` : rules.map(({ text }) => text).join(" "), " A threshold that you drag is never in it."),
      h("div.row", h("a.button", { href: signed(`${runPath(run)}/policy`) }, "Download the policy")),
    ] : h("p.quiet", rules.length ? "A policy is for one model, and this run measures several." : "This run made no policy."));
  }, (error) => fill(element, fill(errorBox(), error.message)));
  return element;
}
