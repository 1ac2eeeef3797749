// Two runs side by side, each figure as its own bundle has it.

import { filePath, findingsOf, get, runLink, runPath, view } from "./api.js";
import { h, inPages, labelled, prose, section, verdict } from "./dom.js";
import { INSTRUMENTS } from "./instruments.js";
import { doubts, ofKinds, sections } from "./sections.js";
import { numberIn, startingForm } from "./starter.js";
import { capital, when } from "./words.js";

// These say whose a finding is, and two runs may differ in them.
const OWN = ["model", "window", "archive"];
const SIDES = ["Old", "New"];

export async function compareView(runs, health) {
  if (runs.length !== 2) throw new Error("Tick two runs to compare.");
  const sides = await Promise.all(runs.map(async (run) => {
    const [summary, report, plan] = await Promise.all([get(runPath(run)), view(run, "report"), get(filePath(run, "plan.json"))]);
    return { ...summary, report, tolerance: plan.settings.measure?.tolerance, findings: keyed(await findingsOf(run), INSTRUMENTS.get(summary.instrument)?.names) };
  }));
  const [a, b] = sides;
  const shared = a.instrument === b.instrument ? [...a.findings.keys()].filter((key) => b.findings.has(key)) : [];
  const rows = h("div.apart");
  const swap = h("a.button", { href: `#/compare/${runs.toReversed().map(encodeURIComponent).join("/")}` }, "Swap old and new");
  return [
    h("header.title", h("h1", "Two runs, side by side"), h("div.actions", swap)),
    h("div.halves", sides.map((side, at) => h("div",
      h("h2", `${SIDES[at]}: `, h("a", { href: runLink(side.run) }, side.report.title)),
      h("p.quiet", [when(side.run), side.model].filter(Boolean).join(" · ")), doubts(side.report), sections(ofKinds(side.report.screen, "Ruling").slice(0, 1))))),
    section("Their figures",
      h("p.quiet", shared.length ? "Each stands beside its own reference. A gap between old and new may be chance: this table tests nothing." : "These runs measure different things, so they share no figure."),
      a.instrument === b.instrument && INSTRUMENTS.get(a.instrument)?.comparison && !health.replay_only && pairing(a, b),
      rows, inPages(rows, shared, (key) => row(key, sides.map((side) => side.findings.get(key))))),
  ];
}

/** The test is at the runs' own tolerance. If they have two, the user must give one. */
function pairing(old, fresh) {
  const differ = old.tolerance !== fresh.tolerance;
  const own = ({ tolerance }) => tolerance ?? "the default";
  const placeholder = differ ? `${own(old)} or ${own(fresh)}?` : old.tolerance == null ? "The default" : `${old.tolerance}, as in both`;
  const tolerance = h("input", { type: "number", min: 0, max: 0.999, step: "any", required: differ, placeholder });
  const button = h("button.primary", "Test the differences");
  return startingForm(button, () => ["api/comparisons", { compare: [old.run, fresh.run], tolerance: numberIn(tolerance) }],
    h("div.row", labelled("Tolerance", tolerance), button, h("span.quiet", "If both hold the same rows, this pairs them, and tests ", INSTRUMENTS.get(old.instrument).comparison, ".")));
}

/** Return the findings that have a verdict or a reference, by a name that two runs can share. */
function keyed(findings, names = {}) {
  const varies = (key) => new Set(findings.map(({ scope }) => scope[key]).filter(Boolean)).size > 1;
  const named = [...OWN, "type"].filter(varies);
  const isSlice = ({ scope }) => "by" in scope;
  const found = new Map();
  for (const finding of findings.filter((own) => own.gates || (!isSlice(own) && (own.verdict || (own.floor && own.value != null))))) {
    const where = Object.entries(finding.scope).filter(([key]) => ![...OWN, "type"].includes(key) || named.includes(key)).map(([, value]) => value);
    const name = finding.details.title ?? names[finding.id] ?? capital(finding.id.replaceAll("_", " "));
    const key = where.length ? `${name} (${where.join(", ").replace(/^noul\b/, "yes/no")})` : name;
    if (!found.has(key)) found.set(key, finding);
  }
  return found;
}

function row(key, findings) {
  return h("div.shared", h("strong", key), findings.map(({ verdict: word, text, details }, at) =>
    h("p", h("b", SIDES[at]), word && verdict(word), prose(word ? details.lead ?? text : text))));
}
