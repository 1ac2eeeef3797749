// The list of runs, from this page and from the command line alike.

import { get, post, runLink } from "./api.js";
import { errorBox, fill, h, inPages, option, tableOf, verdict } from "./dom.js";
import { count, when, wholePercent } from "./words.js";

const REFRESH_MS = 2000;
const STATES = { running: "Running", unfinished: "Stopped", unreadable: "Unreadable", finished: "Finished", partial: "Incomplete" };

export function statusOf({ status, verdict: word, claims }) {
  return h("span.status", word ? verdict(word) : h(`span.verdict.plain.${status}`, STATES[status]),
    word && claims > 1 && h("small", `worst of ${count(claims)}`), status === "partial" && h("small", "lacks answers"));
}

export async function runsView(signal) {
  const picked = new Set();
  const [list, starting, box, hint] = [h("div"), h("div"), errorBox(), h("span.quiet", { role: "status" })];
  const only = h("select", { "aria-label": "Instrument", oninput: draw });
  const compare = h("button", { type: "button", onclick() {
    if (picked.size === 2) location.hash = `#/compare/${[...picked].sort().map(encodeURIComponent).join("/")}`;
    else fill(hint, `Tick two runs first; ${picked.size} ${picked.size === 1 ? "is" : "are"} ticked.`);
  } }, "Compare two");
  let runs, seen;

  function row(run) {
    const tick = h("input", { type: "checkbox", value: run.run, checked: picked.has(run.run), "aria-label": `Compare ${run.subject}, ${when(run.run)}`, oninput() {
      picked[tick.checked ? "add" : "delete"](run.run);
      compare.className = picked.size === 2 ? "primary" : "";
      fill(hint);
    } });
    const link = h("a", { href: runLink(run.run) }, run.subject ?? run.run);
    return [["finished", "partial"].includes(run.status) && tick, h("span", link, run.max_error && h("small", ` with a cut at ${wholePercent(run.max_error)} error`)), statusOf(run), run.instrument, run.model, when(run.run)];
  }

  function draw() {
    const focused = list.contains(document.activeElement) && (document.activeElement.hash ?? document.activeElement.value);
    const shown = runs.filter((run) => !only.value || run.instrument === only.value).toReversed();
    const { frame, body, draw: cells } = tableOf(["Compare", "Input", "Verdict", "Instrument", "Model", "Started"]);
    fill(list, runs.length ? [frame, inPages(body, shown, (run) => cells(row(run)))]
      : h("p", "There are no runs yet. ", h("a", { href: "#/" }, "Start one"), ", here or on the command line."));
    if (focused) [...list.querySelectorAll("a, input")].find((own) => (own.hash ?? own.value) === focused)?.focus();
  }

  async function refresh() {
    const found = await get("api/runs");
    fill(box);
    if (seen === (seen = JSON.stringify(found))) return;
    runs = found.runs;
    fill(starting, found.starting.map(({ job, note }) => h("div.notice", "A run is starting. ", note, " ",
      h("button.link", { onclick: () => post(`api/page/starting/${job}/cancel`).then(refresh, (error) => fill(box, error.message)) }, "Cancel it"))));
    const kept = only.value;
    fill(only, option("", "Every instrument"), [...new Set(runs.map((run) => run.instrument))].filter(Boolean).sort().map((name) => option(name)));
    only.value = kept;
    draw();
  }

  await refresh();
  const timer = setInterval(() => document.hidden || refresh().catch((error) => fill(box, error.message)), REFRESH_MS);
  if (signal.aborted) clearInterval(timer);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [h("header.title", h("h1", "Runs"), h("div.actions", hint, only, compare)), box, starting, h("section.card.runs", list)];
}
