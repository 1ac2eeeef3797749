// The judge: each conversation, with every verdict beside the turn that it rests on.

import { findingsOf, view } from "../../api.js";
import { fill, folded, h, labelled, loading, option, paged, prose, section, table, toneOf, verdict } from "../../dom.js";
import { ofKinds, sections } from "../../sections.js";
import { starter } from "../../starter.js";
import { count, figure } from "../../words.js";

export const demo = "A judge reads 26 conversations, and is judged itself. It downloads 370 MB, once.";
export const reportTitle = "The whole Jury Card";
export const comparison = "whether the new version is no worse or, of two judges, how often they differ";
export const layout = {
  drop: ["Drop a file of conversations", "Lists of messages, a table of turns, or the log of an eval, a gateway or a tracer."],
  lacks: ({ pack, checks, learn, learned }, found) => !found?.read_as && !pack && !checks?.length && !learn && !learned && "Next, choose the checks.",
  lacking: "Name the checks",
  running: ["pack", "model", "limit", "checks", "versions"],
  styles: {
    pack: { placeholder: "Choose a pack…" },
    model: { placeholder: "entailment — a small model that runs here" },
    checks: { hint: "They are added to those of any pack." },
    labels: { governs: ["gold", "failed"], hint: "Sheets add up, and a later label corrects an earlier one." },
    gold: { single: true, role: null },
    versions: { placeholder: "model, source, or FIELD=OLD,NEW" },
    margin: { placeholder: "0.05" },
    failed: { placeholder: "Such as true" },
  },
};

export const lead = ({ screen }) => ofKinds(screen, "Ruling");

export async function explore({ run, report, health }) {
  const [check, outcome] = [h("select", { oninput: show }), h("select", { oninput: show })];
  const list = h("div");
  function show() {
    const query = { check: check.value, verdict: outcome.value };
    const page = (start) => view(run, "conversations", { ...query, start });
    return loading(list, async () => {
      const first = await page(0);
      const counts = { ...(query.verdict && { [query.verdict]: 0 }), ...first.counts };
      if (!check.length) fill(check, option("", "Every check"), Object.keys(first.checks).map((id) => option(id)));
      fill(outcome, option("", "Any, worst first"), Object.entries(counts).map(([word, n]) => option(word, `${word.replace("_", " ")} (${count(n)})`)));
      outcome.value = query.verdict;
      const cards = h("div");
      return first.total ? [cards, paged(cards, first, page, (own) => conversation(own, first.checks))] : h("p.quiet", "No conversation has such a verdict.");
    });
  }
  await show();
  const wanted = !health.replay_only && (await findingsOf(run)).find(({ id }) => id === "to_label")?.value;
  const button = h("button.primary", { type: "button", onclick: () => start() }, "Label the conversations");
  const { start, messages } = starter(button, () => ["api/runs", { instrument: "label", file: `run:${run}` }]);
  return [
    wanted > 0 && section("Test the judge", h("p.quiet", `Labels for ${count(wanted)} of the conversations, drawn at random, show how far it can be believed.`), h("div.row", button), messages),
    section("The rates", sections(report.screen.filter(({ kind }) => kind !== "Ruling"))),
    section("The conversations", h("div.row", labelled("Check", check), labelled("Verdict", outcome)), list),
  ];
}

function conversation({ id, model, category, messages, judgments }, checks) {
  const idle = judgments.filter((own) => own.verdict === "NOT_APPLICABLE" && judgments.length > 1);
  const told = judgments.filter((own) => !idle.includes(own));
  const turnOf = ({ evidence }) => Math.max(...evidence.map(({ turn }) => turn), evidence.length ? 1 : messages.length);
  const cited = told.filter((own) => own.verdict !== "PASS").flatMap(({ evidence }) => evidence);
  return h("article.conversation",
    h("h3", id, h("small", [model, category].filter(Boolean).join(" · "))),
    messages.map(({ role, content, reasoning }, at) => h("div.turn",
      h(`div.said.${role}`, h("small", `${at + 1}. ${role}`), reasoning ? folded("Reasoning, which the user did not see", () => h("p.prose.quiet", reasoning)) : null,
        h("p.prose", marked(content, cited.filter(({ turn }) => turn === at + 1)))),
      h("div.beside", told.filter((own) => turnOf(own) === at + 1).map((own) => judgment(own, checks[own.check]))))),
    idle.length > 0 && h("p.quiet", `Not applicable: ${idle.map((own) => own.check).join(", ")}.`));
}

/** Mark the words that the verdicts quote. */
function marked(text, evidence) {
  const spans = evidence.map(({ quote }) => [text.indexOf(quote), quote.length]).filter(([start]) => start >= 0).sort((a, b) => a[0] - b[0]);
  let done = 0;
  const parts = spans.flatMap(([start, length]) => {
    const [before, inside] = [text.slice(done, start), text.slice(Math.max(start, done), start + length)];
    done = Math.max(done, start + length);
    return [before, inside && h("mark", inside)];
  });
  return [parts, text.slice(done)];
}

function judgment({ check, verdict: word, explanation, answers, label }, summary) {
  const rows = answers.map(({ turn, sentence, fact, probability, read, decides }) =>
    [sentence ? `${turn}, sentence ${sentence}` : String(turn), fact, probability == null ? "" : figure(probability), decides ? `${read}, and decides` : read]);
  const head = [verdict(word), " ", h("strong", check), label && h("small", ` labelled ${label.replace("_", " ")}`)];
  const why = () => [summary && h("p.quiet", summary), rows.length > 0 && table(["Turn", "Answer to", "Probability", "Read as"], rows, [2])];
  return h(`div.judgment.${toneOf(word) ?? "plain"}`,
    word === "PASS" ? folded(head, () => [h("p", prose(explanation)), why()]) : [h("p", head), h("p", prose(explanation)), folded("The answers", why)]);
}
