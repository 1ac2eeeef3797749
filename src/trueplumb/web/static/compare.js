// Two runs side by side, each figure as its own bundle has it.

import { findingsOf, get, runLink, runPath, view } from "./api.js";
import { h, section, table, verdict } from "./dom.js";
import { ofKinds, sections } from "./sections.js";
import { startingForm } from "./starter.js";
import { bounds, capital, count, figure, when } from "./words.js";

const NAMES = { ece: "ECE", mce: "MCE", nll: "NLL", auroc: "AUROC", aurc: "AURC", smooth_ece: "Smooth ECE", departure: "Perfectly calibrated" };
// These say whose a finding is, and two runs may differ in them.
const OWN = ["model", "window", "archive"];
const PAIRED = ["calibration", "judge"];

export async function compareView(runs, health) {
  if (runs.length !== 2) throw new Error("Tick two runs to compare.");
  const sides = await Promise.all(runs.map(async (run) => {
    const [summary, report] = await Promise.all([get(runPath(run)), view(run, "report")]);
    return { ...summary, report, findings: keyed(await findingsOf(run)) };
  }));
  const [a, b] = sides;
  const shared = a.instrument === b.instrument ? [...a.findings.keys()].filter((key) => b.findings.has(key)) : [];
  const button = h("button.primary", "Test the differences");
  return [
    h("header.title", h("h1", "Two runs, side by side")),
    h("div.halves", sides.map((side, at) => h("div",
      h("h2", `${"AB"[at]}. `, h("a", { href: runLink(side.run) }, side.report.title)),
      h("p.quiet", [when(side.run), side.model].filter(Boolean).join(" · ")), sections(ofKinds(side.report.screen, "Ruling").slice(0, 1))))),
    section("Their figures",
      h("p.quiet", shared.length ? "Each stands beside its own reference. A gap between A and B may be chance: this table tests nothing." : "These runs measure different things, so they share no figure."),
      a.instrument === b.instrument && PAIRED.includes(a.instrument) && !health.replay_only && startingForm(button, () => ["api/comparisons", { compare: runs }],
        h("div.row", button, h("span.quiet", "If both hold the same rows, this pairs them and rules on each difference."))),
      shared.length > 0 && table(["Figure", "A", "B"], shared.map((key) => [key, ...sides.map((side) => cell(side.findings.get(key)))]))),
  ];
}

/** Return the findings that have a verdict or a reference, by a name that two runs can share. */
function keyed(findings) {
  const varies = (key) => new Set(findings.map(({ scope }) => scope[key]).filter(Boolean)).size > 1;
  const named = OWN.filter(varies);
  const isSlice = ({ scope }) => "by" in scope;
  const found = new Map();
  for (const finding of findings.filter((own) => own.gates || (!isSlice(own) && (own.verdict || (own.floor && own.value != null))))) {
    const where = Object.entries(finding.scope).filter(([key]) => !OWN.includes(key) || named.includes(key)).map(([, value]) => value);
    const name = finding.details.title ?? NAMES[finding.id] ?? capital(finding.id.replaceAll("_", " "));
    const key = where.length ? `${name} (${where.join(", ").replace(/^noul\b/, "yes/no")})` : name;
    if (!found.has(key)) found.set(key, finding);
  }
  return found;
}

function cell({ verdict: word, value, floor, interval, n, text, details }) {
  const written = (number) => (Math.abs(number) >= 100 || Number.isInteger(number) ? count(Math.round(number)) : figure(number));
  const whose = { perfect: "a perfect model", chance: "chance" }[details.against] ?? "reference";
  const beside = [floor && `${whose} ${written(floor.mean)}`, interval && `true value ${bounds(interval)}`, `n = ${count(n)}`];
  return h("div.cell", { title: text }, value != null && h("strong", written(value)), word && verdict(word), h("small", beside.filter(Boolean).join("; ")));
}
