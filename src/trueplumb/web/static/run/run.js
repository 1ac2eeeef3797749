// One run: live while it goes, and then its verdicts, its explorer, its replay and its files.

import { filePath, get, post, runPath, signed, view } from "../api.js";
import { errorBox, fill, folded, h, loading, pressing, section } from "../dom.js";
import { consentFields } from "../start/form.js";
import { INSTRUMENTS } from "../instruments.js";
import { statusOf } from "../runs.js";
import { doubts, sections } from "../sections.js";
import { startingForm } from "../starter.js";
import { watchView } from "./watch.js";
import { bytes, capital, when } from "../words.js";

const STOPPED = {
  unfinished: "This run stopped before its end. Every answer so far is kept, and none is asked twice.",
  partial: "Some answers are missing. The results below use the others.",
  unreadable: "This run's files were changed or damaged, or come from a later trueplumb, so it has no verdict.",
};

export async function runView(run, autoplay, health, signal) {
  const summary = await get(runPath(run));
  const { instrument, subject } = summary;
  const own = INSTRUMENTS.get(instrument) ?? {};
  const instead = await own.ownView?.(summary, health, signal);
  if (instead) return instead;
  const title = h("h1", instrument ? `${capital(instrument)} of ${subject}` : run);
  const [subtitle, status, actions] = [h("p.quiet", summary.model), h("span", { role: "status" }), h("div.actions")];
  const [notice, lead, explorer, rest] = [h("div"), h("div.verdicts"), h("div"), h("div")];
  const watch = instrument && watchView(summary, own.stages?.(), autoplay, signal, async (end) => {
    // A run that was finished when it was opened is drawn already.
    if (end.status === summary.status) return showNotice(end.status, end.error);
    show(await get(runPath(run)).catch(() => ({ ...summary, ...end })), end.error);
  });
  let noticed;

  function showNotice(state, error) {
    if (noticed === (noticed = `${state} ${error}`)) return;
    fill(notice, STOPPED[state] && h("div.notice", h("p", STOPPED[state]), error && fill(errorBox(), error.replace(/ Go on with: .*$/s, "")),
      state !== "unreadable" && !health.replay_only && resumeForm(run)));
  }

  function show(now, error) {
    fill(status, statusOf(now));
    const hadFocus = actions.contains(document.activeElement);
    fill(actions, now.status === "running" ? !health.replay_only && cancelButton(run) : h("a.button", { href: signed(`${runPath(run)}/zip`) }, "Download the run"));
    showNotice(now.status, error);
    if (hadFocus) actions.firstChild.focus();
    if (!["finished", "partial"].includes(now.status)) return;
    loading(lead, async () => {
      const report = await view(run, "report");
      fill(title, report.title);
      fill(subtitle, report.subtitle);
      if (own.explore) loading(explorer, () => own.explore({ ...now, report, health }));
      fill(rest, h("section.card.report", folded(h("h2", own.reportTitle ?? "The whole report"), () => sections(report.page), !own.explore)), downloads(now));
      return [doubts(report), sections(own.lead?.(report) ?? report.screen)];
    });
  }

  show(summary);
  if (!watch) view(run, "report").catch((error) => showNotice(summary.status, error.message));
  const header = h("header.title", h("div", h("p.crumb", status, h("span.quiet", own.stages && `${subject} · `, when(run))), title, subtitle), actions);
  const middle = autoplay ? [watch, lead, explorer] : own.stages ? [lead, watch, explorer] : [lead, explorer, watch];
  return [header, notice, middle, rest];
}

function cancelButton(run) {
  const box = errorBox();
  const button = h("button", { type: "button", onclick: () => pressing(button, box, async () => {
    await post(`${runPath(run)}/cancel`);
    fill(button, "Stopping…");
  }) }, "Cancel");
  return [button, box];
}

/** What is left is priced first, and paid work needs a ceiling or a tick again. */
function resumeForm(run) {
  const element = h("div");
  loading(element, async () => {
    const { estimates, ceiling } = await post(`api/page/runs/${encodeURIComponent(run)}/estimate`);
    const [button, consent] = [h("button.primary", "Resume"), consentFields("Spend at most, in dollars, on the whole run", ceiling == null)];
    consent.offer(estimates, ceiling ?? "");
    return startingForm(button, () => [`${runPath(run)}/resume`, consent.value()],
      h("p", estimates.map(({ text }) => text).join(" ")), consent.element, h("div.row", button));
  });
  return element;
}

function downloads({ run, files }) {
  const names = Object.keys(files).filter((name) => !name.includes("/"));
  return section("Downloads", h("ul.files", names.map((name) =>
    h("li", h("a", { href: signed(filePath(run, name)) }, name), h("small", bytes(files[name]))))));
}
