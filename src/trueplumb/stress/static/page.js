// Stress: every check by how far it moved, and the pairs of items behind each.

import { findingsOf, view } from "../../api.js";
import { errorBox, fill, folded, h, inPages, pressing, section, table, toneOf, verdict } from "../../dom.js";
import { ofKinds, sections } from "../../sections.js";
import { starter } from "../../starter.js";
import { ORDER, count, figure, points } from "../../words.js";

export const demo = "The same model meets 200 tickets, changed in a hundred ways. It takes a minute or two.";
export const comparison = "whether any check got worse";
export const layout = {
  drop: ["Drop a file of texts and labels", "Each text is asked again, with one thing changed at a time."],
  doubt: ({ problem }) => +!!problem,
  instead: "task",
  reading: ["gold", "text"],
  running: ["model", "limit", "suite"],
  styles: {
    task: { placeholder: "Choose a task…" },
    model: { placeholder: "embedded — a small sentence encoder" },
    limit: { value: 200, placeholder: "500" },
    suite: { placeholder: "All" },
  },
};

const [CHECKS_AT_ONCE, PAIRS_AT_ONCE] = [25, 10];

export const lead = ({ screen, subtitle }) => [screen[0], ...ofKinds(screen, "Notes").map((own) => ({ ...own, items: own.items.filter((item) => item !== subtitle) }))];

export async function explore({ run, report, health }) {
  const over = ({ interval, details }) => interval[0] - details.tolerance;
  const checks = (await findingsOf(run)).map((finding, at) => ({ ...finding, at })).filter(({ details }) => details.cases).sort((a, b) => over(b) - over(a));
  const several = new Set(checks.map(({ scope }) => scope.model).filter(Boolean)).size > 1;
  const widest = Math.max(...checks.map(({ value, details }) => Math.max(value, 2 * details.tolerance)), 0.01) * 1.15;
  const list = h("div");
  const kinds = ORDER.filter((word) => checks.some((check) => check.verdict === word));
  const tabs = kinds.map((word) =>
    h("button", { type: "button", value: word, onclick: () => show(word) }, verdict(word), ` ${checks.filter((check) => check.verdict === word).length}`));

  function show(word) {
    for (const tab of tabs) tab.ariaPressed = tab.value === word;
    const [rows, own] = [h("div.checks"), checks.filter((check) => check.verdict === word)];
    const row = (check) => folded(summary(check, several, widest), () => inside(run, check), check === own[0] && word === "FAILS");
    fill(list, rows, inPages(rows, own, row, CHECKS_AT_ONCE));
  }

  show(kinds[0]);
  const button = h("button", { type: "button", onclick: () => start() }, "Measure their calibration");
  const { start, messages } = starter(button, () => ["api/runs", { instrument: "calibration", file: `run:${run}` }]);
  return [
    kinds.length > 0 && section("What moved",
      h("p.quiet", "Each bar is the range of a check's true figure, in points, and the upright mark is its tolerance. Its verdict is on each class too. Open one for the items behind it."),
      h("div.tabs", { role: "group", "aria-label": "Verdict" }, tabs), list),
    section("At a glance", sections(ofKinds(report.screen, "Table"))),
    !health.replay_only && section("The unchanged answers", h("p.quiet", "Calibration can find a threshold and a recalibration from them, and asks no model."), h("div.row", button), messages),
  ];
}

function summary({ verdict: word, value, interval, scope, details }, several, widest) {
  const at = (share) => Math.min(Math.max((100 * share) / widest, 0), 100);
  const whose = [several && scope.model, scope.suite, scope.question, scope.change].filter(Boolean).join(" · ");
  return [
    h("span.what", h("strong", details.title), h("small", whose)),
    h(`span.range.${toneOf(word)}`, { "aria-hidden": "true" },
      h("i", { style: { left: `${at(interval[0])}%`, right: `${100 - at(interval[1])}%` } }),
      h("b", { style: { left: `${at(value)}%` } }), h("u", { style: { left: `${at(details.tolerance)}%` } })),
    h("span.size", h("strong", points(value)), " points", h("small", `tolerance ${points(details.tolerance)}`)),
    verdict(word),
  ];
}

function inside(run, { text, details: { cases, witnesses, worst }, at }) {
  const rows = Object.entries(cases).map(([name, { value, interval, n }]) => [name, points(value), interval.map(points).join(" to "), count(n)]);
  const [pairs, box] = [h("div", witnesses.map(pair)), errorBox()];
  const more = h("button", { type: "button", onclick: () => pressing(more, box, async () => {
    const { items, most } = await view(run, "pairs", { finding: at });
    const all = h("div");
    fill(pairs, all, inPages(all, items, pair, PAIRS_AT_ONCE));
    const said = h("p.quiet", { tabindex: -1 }, items.length < most ? `There are ${count(items.length)} in all.` : `These are the first ${most}.`);
    more.replaceWith(said);
    said.focus({ preventScroll: true });
  }) }, "Find the other items");
  return [
    h("p", text),
    rows.length > 1 && folded(`All ${rows.length} cases`, () => table(["Case", "Points", "True figure", "Items"], rows, [1, 2, 3])),
    witnesses.length > 0 && [rows.length > 1 && h("p.quiet", `These items are from the worst case: ${worst}.`), pairs, more, box],
  ];
}

function pair({ item, gold, text, asked, change, before, after }) {
  const side = (title, shown, { answer, probability, right }) => h("div",
    h("small", title), shown && h("p.prose", shown),
    h("p", h(right === false ? "strong.alert" : "strong", answer ?? "no answer"),
      h("span.quiet", probability != null && ` at ${figure(probability)}`, right != null && (right ? ", right" : ", wrong"))));
  return h("div.pair", side(gold ? `${item}: the truth is ${gold}` : item, asked ? `${text}\nasked as "${asked}"` : text, before), after && side("Changed", change, after));
}
