// A run as it goes, or went: the state after some of its events, and the scrubber that picks them.

import { errorBox, fill, h, stat, table, verdict } from "../dom.js";
import { plot } from "../plot.js";
import { Timeline } from "./timeline.js";
import { ORDER, count, counted, dollars, figure, shortened } from "../words.js";

const DRAW_EVERY_MS = 80;
const [REPLAY_MS, LONGEST_STEP_MS] = [9000, 700];
const VERDICTS_SHOWN = 4;

/** `stages` is the instrument's view of its own work, if any. `ended` is given the last event. */
export function watchView({ run, status }, stages, autoplay, signal, ended) {
  const [title, body, box] = [h("h2", status === "running" ? "Live" : "Replay"), h("div"), errorBox()];
  const [said, place] = [h("p.quiet.note", { role: "status" }), h("span.quiet.place")];
  const slider = h("input", { type: "range", min: 1, max: 1, "aria-label": "Replay position", oninput: () => (pause(), seek(slider.valueAsNumber)) });
  const playButton = h("button", { type: "button", onclick: () => (player ? pause() : play()) }, "Play");
  // With no position, the view follows the newest event.
  let position = null, player, due, told;

  const timeline = new Timeline(run, signal, () => {
    due ??= setTimeout(draw, DRAW_EVERY_MS);
  });
  signal.addEventListener("abort", () => (clearTimeout(due), pause()));

  function seek(at) {
    position = at >= timeline.events.length ? null : at;
    draw();
  }

  function play() {
    const step = Math.max(timeline.events.length / REPLAY_MS, 1 / LONGEST_STEP_MS) * DRAW_EVERY_MS;
    let at = position ?? 1;
    player = setInterval(() => {
      if ((at += step) >= timeline.events.length) pause();
      seek(Math.floor(at));
    }, DRAW_EVERY_MS);
    fill(playButton, "Pause");
    seek(at);
  }

  function pause() {
    player = clearInterval(player);
    fill(playButton, "Play");
  }

  function draw() {
    due = clearTimeout(due);
    const { events, connection, notes, problem } = timeline;
    const message = connection === "lost" && !problem ? "The connection was lost. Trying again…"
      : connection === "ended" ? "" : connection === "live" ? notes.at(-1) ?? "" : "Reading the ledger…";
    if (said.textContent !== message) fill(said, message);
    if (box.textContent !== (problem ?? "")) fill(box, problem);
    // A count that is still catching up would look like lost work.
    if (!events.length || connection === "opening") return;
    const at = position ?? events.length;
    const state = timeline.stateAt(at);
    slider.max = events.length;
    slider.value = at;
    fill(place, (slider.ariaValueText = `Event ${count(at)} of ${count(events.length)}`));
    stages?.update(state, connection === "live" && position === null);
    fill(body, (!stages || state.models.length > 0) && asking(state), !stages && verdicts(state), state.damaged > 0 && h("p.error", `${counted(state.damaged, "line")} of the ledger cannot be read.`));
    if (connection !== "ended" || told) return;
    told = true;
    fill(title, "Replay");
    ended(events.at(-1));
    if (autoplay) play();
  }
  return h("section.card.watch", title, h("div.scrubber", playButton, slider, place), said, box, stages?.element, body);
}

function asking(state) {
  const { plan, models, answered, failures, cached, sent, retries, lastRetry, usd, ceiling, tops, latest } = state;
  if (!models.length) {
    return h("p.quiet", plan.model ? "The plan is frozen, and nothing has been asked yet."
      : "The plan is frozen. This run asks no model, so it goes straight to its verdicts.");
  }
  const failed = failures.reduce((sum, { n }) => sum + n, 0);
  const edges = [...tops.keys(), tops.length].map((at) => at / tops.length);
  const rows = latest.map(({ request, answers: [first] }) =>
    [shortened(request, 80), shortened(first.answer ?? `no answer: ${first.failure}`, 28), first.top == null ? "" : figure(first.top)]);
  const width = tops.some(Boolean) ? 3 : 2;
  return [
    models.map(({ title, done, total }) => h("label.progress",
      h("span", title), h("span.quiet", total == null ? counted(done, "request") : `${count(done)} of ${counted(total, "request")}`),
      total != null && h("progress", { max: Math.max(total, 1), value: done }))),
    h("div.stats",
      stat("Answers", count(answered), cached > 0 && `${counted(cached, "reply", "replies")} from the cache`),
      stat("No answer", count(failed), failures.map(({ name, n }) => `${count(n)} ${name.replace("_", " ")}`).join(", ")),
      sent > 0 && stat("Retries", count(retries), `of ${count(sent)} sent`),
      usd != null && stat("Spent", dollars(usd), ceiling == null ? "with no ceiling" : `of ${dollars(ceiling)}`)),
    lastRetry && h("p.quiet", `The last retry: ${lastRetry}`),
    failures.map(({ name, cause }) => cause && h("p.quiet", `The last that was ${name.replace("_", " ")}: ${shortened(cause, 300)}`)),
    h("div.halves",
      tops.some(Boolean) && plot({
        x_label: "Highest probability in the answer", y_label: models.length > 1 ? "Answers, of all models" : "Answers", x_range: [0, 1], height: 210,
        layers: [{ kind: "Bars", tone: "main", edges, heights: tops }],
      }),
      rows.length > 0 && table(["Latest request", "Answer", "Highest"].slice(0, width), rows.map((row) => row.slice(0, width)), [1, 2])),
  ];
}

function verdicts(state) {
  const [head, ...others] = state.verdicts;
  const verdicts = head ? [head, ...others.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict))] : [];
  const whose = ({ scope }) => state.models.length > 1 && scope.model && `${scope.model}: `;
  const more = verdicts.length - VERDICTS_SHOWN;
  return verdicts.length > 0 && h("ul.ruled",
    verdicts.slice(0, VERDICTS_SHOWN).map((own) => h("li", verdict(own.verdict), h("span", whose(own), shortened(own.text, 240)))),
    more > 0 && h("li.quiet", `And ${counted(more, "more verdict")}.`));
}
