// A report's sections, as trueplumb/report/sections.py defines them.

import { folded, h, prose, table, toneOf, verdict } from "./dom.js";
import { plot } from "./plot.js";

const DRAW = {
  Ruling: ({ verdict: word, title, lead, paragraphs }) => h(`section.ruling.${toneOf(word) ?? "plain"}`,
    h("p", verdict(word), title && h("span.quiet", title)), h("p.lead", prose(lead)), paragraphs.map((text) => h("p", prose(text)))),
  Heading: ({ text, minor }) => h(minor ? "h4" : "h3.part", text),
  Paragraph: ({ text }) => h("p", prose(text)),
  Notes: ({ items }) => items.length > 0 && h("ul.notes", items.map((item) => h("li", prose(item)))),
  Code: ({ text }) => h("pre.code", text),
  Table: ({ header, rows, numeric, folded: words }) =>
    words ? folded(words, () => table(header, rows, numeric)) : table(header, rows, numeric),
  Plots: ({ plots }) => h("div.plots", plots.map((own) => plot(own))),
};

export const sections = (list) => list.map((own) => DRAW[own.kind](own));
export const doubts = (report) => report.doubts.map((text) => h("p.notice", text));
export const ofKinds = (list, ...kinds) => list.filter((own) => kinds.includes(own.kind));
