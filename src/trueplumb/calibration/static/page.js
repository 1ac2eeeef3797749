// Calibration: the plots, the rows of a bin, and the threshold.

import { view } from "../../api.js";
import { fill, h, labelled, loading, option, paged, section, svg, tableOf } from "../../dom.js";
import { plot } from "../../plot.js";
import { ofKinds, sections } from "../../sections.js";
import { capital, counted, figure, percent } from "../../words.js";
import { thresholdsView } from "./thresholds.js";

export const demo = "Find where a small model can route support messages alone. It downloads 90 MB, once.";
export const comparison = "whether the new is no worse than the old";
export const names = {
  ece: "ECE", mce: "MCE", nll: "NLL", auroc: "AUROC", aurc: "AURC", smooth_ece: "Smooth ECE",
  calibration: "Within the tolerance?", departure: "Perfectly calibrated?", events: "Outcomes", recalibration: "After recalibration",
};
const SHARE = { placeholder: "0.9 for 90%" };
export const layout = {
  drop: ["Drop a file of predictions", "Each row needs a true label, and a probability or a text for a model to answer. CSV, JSON, Parquet, xlsx, npz and more."],
  doubt: ({ problem, asks }) => (problem ? 2 : +asks),
  reading: ["gold", "predicted", "probability", "text"],
  running: ["model", "max_error"],
  styles: {
    model: { placeholder: "embedded — a small sentence encoder" },
    max_error: { label: "Largest error, in %", min: 0.001, max: 99, unit: 100, placeholder: "Optional: finds a threshold", flag: "" },
    threshold_per: { words: ["class"] },
    min_precision: SHARE, min_recall: SHARE, coverage: SHARE, class_coverage: SHARE, min_accuracy: SHARE,
    max_fpr: { placeholder: "0.01 for 1%" },
    predicted: { role: "predicted label" },
    probability: { role: "probability", words: ["none"] },
    weight: { role: "weight", words: ["none"] },
    correct: { role: "right or wrong" },
    scale: { shown: { probability: "Probabilities", percent: "Percentages", logit: "Logits" } },
  },
};

export const lead = ({ page }) => page.slice(0, page.findIndex(({ kind }) => !["Ruling", "Notes"].includes(kind)) >>> 0);

export async function explore(context) {
  const overview = await view(context.run, "scopes");
  const { scopes } = overview;
  const tables = ofKinds(context.report.screen, "Table");
  if (!scopes.length) return tables.length > 0 && section("The figures", sections(tables));
  const body = h("div");
  const show = (at) => fill(body, bins(context.run, overview, at), thresholdsView(context, overview, at));
  const select = h("select", { oninput: () => show(+select.value) }, scopes.map(({ title }, at) => option(at, title)));
  show(0);
  return [
    scopes.length > 1 && section("Side by side", sections(tables)),
    scopes.length > 1 && h("div.row", labelled("Explore", select)),
    body,
  ];
}

function bins(run, { scopes, unit }, scope) {
  const { bins, reliability, plots, figures } = scopes[scope];
  const rows = h("div.bin", { "aria-live": "polite" }, h("p.quiet", "Click a dot under Reliability to see the rows in its bin."));
  const range = ({ from, to }) => `${+from.toPrecision(4)} to ${+to.toPrecision(4)}`;

  function pick(stated, ...shapes) {
    const bin = bins.findIndex((own) => own.stated === stated);
    const open = () => {
      for (const other of diagram.querySelectorAll(".pick")) other.ariaPressed = other === dot;
      loading(rows, () => rowsOf(bin)).then(() => rows.firstChild.scrollIntoView({ block: "nearest" }));
    };
    const onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), open());
    const label = `Bin ${range(bins[bin])}: ${counted(bins[bin].rows, "row")}`;
    const dot = svg("g.pick", { role: "button", tabindex: 0, "aria-label": label, onclick: open, onkeydown }, svg("title", label), shapes);
    return dot;
  }

  async function rowsOf(bin) {
    const page = (start) => view(run, "rows", { scope, bin, start });
    const first = await page(0);
    const has = (key) => first.items.some((row) => row[key] != null);
    const columns = [
      [capital(unit), (row) => String(row.line), true],
      has("id") && ["Id", (row) => h("span", row.id)],
      has("text") && ["Text", (row) => h("span.prose", row.text)],
      has("gold") && ["True label", (row) => h("span", row.gold)],
      has("predicted") && ["Answer", (row) => h("span", row.predicted)],
      ["Right?", (row) => (row.right ? "right" : h("strong.alert", "wrong"))],
      ["Probability", (row) => figure(row.probability), true],
    ].filter(Boolean);
    const { frame, body, draw } = tableOf(columns.map(([name]) => name), columns.flatMap(([, , numeric], at) => (numeric ? [at] : [])));
    const { stated, observed, perfect, rows: n } = bins[bin];
    frame.classList.add("tall");
    return [
      h("p", h("strong", `${counted(n, "row")} from ${range(bins[bin])}. `),
        `The model stated ${percent(stated)}, and ${percent(observed)} came true; for a perfect model that would be ${perfect.map(percent).join(" to ")}. Mistakes come first.`),
      frame,
      paged(body, first, page, (row) => draw(columns.map(([, cell]) => cell(row)))),
    ];
  }

  const diagram = plot(reliability, pick);
  return section("What it said, and what happened", h("div.plots", diagram, plots.map((own) => plot(own))), rows, sections([figures]));
}
