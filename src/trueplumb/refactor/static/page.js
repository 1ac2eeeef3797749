// Refactor: each candidate's witnesses beside its diff.

import { filePath, findingsOf, send } from "../../api.js";
import { h, inPages, section, table, verdict } from "../../dom.js";
import { ofKinds } from "../../sections.js";
import { ORDER } from "../../words.js";

export { pasteForm as ownForm } from "./paste.js";
export { stagesView as stages } from "./stages.js";
export const demo = "Three rewritten functions, and only one of them is sound.";
export const claims = (files) => files.every((file) => file.name.endsWith(".py"));

export function status({ sandbox: { isolated, means, asked, problem } }) {
  if (isolated) return { good: true, summary: "sandbox on", fact: `Code is confined by ${means.join(", ")}.` };
  const unconfined = asked === "none" ? "Pasted code runs with your own rights." : "Pasted code is refused, since it cannot be isolated here.";
  return { good: false, summary: "no sandbox", fact: problem ?? unconfined };
}

const LINES_AT_ONCE = 300;
const KINDS = { "+": "ins", "-": "del", "@": "span.hunk" };

/** The verdicts and the first witness. The subtitle says where the code ran, so no note need. */
export const lead = ({ screen, subtitle }) => ofKinds(screen, "Ruling", "Notes", "Code")
  .filter((own) => own.kind !== "Code" || own === ofKinds(screen, "Code")[0])
  .map((own) => (own.items ? { ...own, items: own.items.filter((item) => item !== subtitle) } : own));

export async function explore({ run, files }) {
  const found = (await findingsOf(run)).filter(({ id }) => id === "refactor");
  return Promise.all(found.filter(({ gates }) => gates).map(async ({ scope, details }) => {
    const own = found.filter((other) => other.scope.function && other.scope.candidate === scope.candidate);
    const name = `${scope.candidate ? `${scope.candidate}-` : ""}change.patch`;
    const patch = name in files && (await (await send(filePath(run, name))).text());
    own.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
    return (patch || own.length > 0) && section(scope.candidate ? `The change, in the ${details.candidate} rewrite` : "The change",
      h("div.halves.change", h("div", own.map(ofFunction)), patch && diff(patch)));
  }));
}

function ofFunction({ scope, verdict: word, text, details: { drifts, unreached } }) {
  return h("div.function",
    h("h3", h("code", scope.function), " ", verdict(word)), h("p.quiet", text),
    drifts.map(({ witness, original, candidate, unsteady }) => h("div.witness",
      h("small", "Witness"), h("pre.code", witness),
      h("dl", h("dt", "The original"), h("dd", original), h("dt", "The rewrite"), h("dd.alert", candidate)),
      unsteady && h("small", "The rewrite's own result varies from run to run."))),
    word === "INCONCLUSIVE" && unreached.length > 0 &&
      table(["Not reached", "Code"], unreached.map(({ version, line, text: code, never_false: always }) =>
        [`${version}, line ${line}`, h("code", always ? `${code}  # never false` : code)])));
}

function diff(patch) {
  const lines = h("pre.code.diff", { tabindex: 0, "aria-label": "The diff" });
  const line = (text) => h(/^(--- (a|\/dev)|\+\+\+ (b|\/dev))\//.test(text) ? "span.hunk" : KINDS[text[0]] ?? "span", text, "\n");
  return h("div", lines, inPages(lines, patch.replace(/\n$/, "").split(/\r?\n/), line, LINES_AT_ONCE));
}
