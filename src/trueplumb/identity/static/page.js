// Identity: every ruling on the run's routes, over time.

import { runLink, view } from "../../api.js";
import { errorBox, fill, h, pressing, section, table, toneOf, verdict } from "../../dom.js";
import { plot } from "../../plot.js";
import { count, percent, shortened, wholePercent } from "../../words.js";

export const demo = "Two months of responses, and in one of them another model stepped in.";
export const layout = {
  drop: ["Drop an archive of responses", "It is set against a reference, whose producers you trust."],
  lacks: ({ against }, found) => !against.length && !found?.roles?.against && "Next, add the reference.",
  reading: ["response", "item"],
  running: ["against", "route", "window", "candidates"],
  styles: {
    response: { role: "response" },
    item: { role: "item" },
    against: { hint: "An earlier archive, one archive for each candidate, or a fitted model. Files add up." },
    route: { placeholder: "As the file says" },
    candidates: { placeholder: "All of the reference's routes" },
    window: { placeholder: "2026-06-01/2026-06-30" },
  },
};

const WORDS = ["SAME-PRODUCER", "SUBSTITUTED", "UNDETERMINED"];
const MOST_TICKS = 6;

export async function explore({ run }) {
  const { rulings, problem } = await view(run, "rulings");
  return [...new Set(rulings.map(({ route }) => route))].map((route) => {
    const own = rulings.filter((ruling) => ruling.route === route);
    const standing = own.filter((ruling) => !ruling.superseded_by);
    const [box, shown] = [errorBox(), h("div")];
    const certify = ({ id, superseded_by }) => !superseded_by && h("button", { type: "button",
      onclick: ({ currentTarget }) => pressing(currentTarget, box, async () => fill(shown, certificate(await view(run, "certificate", { ruling: id })))) }, "Certify");
    return section(`Rulings over time: ${route}`,
      problem && fill(errorBox(), problem),
      standing.length > 1 ? h("div.timeline", overTime(standing)) : h("p.quiet", "Score this route's later archives, and their rulings line up here."),
      table(["Ruling", "Window", "Archive", "Share", "Its bounds", "By chance, up to", "Items", "Certificate"], own.map((ruling) => [...row(ruling, run), h("span", certify(ruling))]), [3, 4, 5, 6]),
      box, shown);
  });
}

function certificate(content) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(content, null, 1)], { type: "application/json" }));
  return [h("p", content.line), h("a", { href, download: `${content.ruling_id}.certificate.json` }, "Save the certificate")];
}

function overTime(rulings) {
  const places = [...rulings.keys()];
  const layers = WORDS.map((word) => {
    const x = places.filter((at) => rulings[at].verdict === word);
    const values = (key) => x.map((at) => rulings[at][key]);
    // With no estimate, the mark stands at the lower bound.
    const y = x.map((at) => rulings[at].share ?? rulings[at].share_at_least);
    return { kind: "Uprights", label: word, tone: toneOf(word), x, y, low: values("share_at_least"), high: values("share_at_most") };
  }).filter(({ x }) => x.length);
  const limit = { kind: "Line", label: "A pass claims less than this", tone: "plain",
    x: places.flatMap((at) => [at - 0.5, at + 0.5]), y: rulings.flatMap(({ fraction }) => [fraction, fraction]) };
  const narrow = innerWidth < 640;
  const every = Math.ceil(rulings.length / (narrow ? MOST_TICKS / 2 : MOST_TICKS));
  const name = ({ window, start, archive }) => (start == null ? shortened(window ?? archive, 16) : window.slice(0, 10));
  return plot({
    caption: "Every run in this folder counts. Windows that are dates come first, in order; the others follow as they were ruled on.",
    x_label: "Window", y_label: "Share from another model", y_text: wholePercent,
    x_range: [-0.5, rulings.length - 0.5], y_range: [0, Math.min(1.15 * Math.max(...rulings.flatMap((own) => [own.share_at_most, own.fraction])), 1)],
    x_ticks: rulings.map((ruling, at) => (at % every ? "" : name(ruling))), layers: [limit, ...layers], width: narrow ? 360 : 860, height: 260,
  });
}

function row({ verdict: word, superseded_by, window, archive, run, share, share_at_least, share_at_most, chance, items }, here) {
  return [
    h("span", verdict(word), superseded_by && h("small", " superseded")),
    h("span", window ?? "none"),
    run && run !== here ? h("a", { href: runLink(run) }, archive) : h("span", archive, run && h("small", " (this run)")),
    share == null ? "" : percent(share), `${percent(share_at_least)} to ${percent(share_at_most)}`, chance == null ? "" : percent(chance), count(items),
  ];
}
