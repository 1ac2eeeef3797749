// A report's plot, drawn from its numbers in the page's own colours.

import { h, svg, newId } from "./dom.js";
import { shortened } from "./words.js";

const WIDTH = 360;
const [SERIES, FEW_POINTS] = [6, 25];
const SHAPES = { alert: 3, open: 1 };

const toneClass = (tone = "plain") => (typeof tone === "number" ? `series${tone % SERIES}` : tone);
const path = (xs, ys) => xs.map((x, at) => `${at ? "L" : "M"}${x.toFixed(1)} ${ys[at].toFixed(1)}`).join("");

/** Each tone has a shape too, so that none is told by colour alone. */
function marker(tone, x, y, r) {
  const shapes = [
    `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
    `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`,
    `M${x} ${y - 1.2 * r}l${1.2 * r} ${2.1 * r}h${-2.4 * r}z`,
    `M${x} ${y - 1.3 * r}l${1.3 * r} ${1.3 * r}l${-1.3 * r} ${1.3 * r}l${-1.3 * r} ${-1.3 * r}z`,
    `M${x} ${y + 1.2 * r}l${1.2 * r} ${-2.1 * r}h${-2.4 * r}z`,
    `M${x - 1.2 * r} ${y}l${2.1 * r} ${1.2 * r}v${-2.4 * r}z`,
  ];
  return svg("path.dot", { d: shapes[typeof tone === "number" ? tone % SERIES : SHAPES[tone] ?? 0] });
}

function ticks([from, to], about) {
  const [low, high] = from < to ? [from, to] : [to, from];
  const power = 10 ** Math.floor(Math.log10((high - low) / about));
  const step = [1, 2, 2.5, 5, 10].map((own) => own * power).find((own) => (high - low) / own <= about);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => +((first + at) * step).toPrecision(10));
}

function fitted(layers) {
  const values = layers.flatMap((own) =>
    own.heights?.map((height, at) => height + (own.base?.[at] ?? 0)) ?? (own.kind === "Band" ? [...own.low, ...own.high] : own.y ?? []));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return [1.08 * low, (layers.some((own) => own.interval) ? 1.2 : 1.08) * high || 1];
}

function drawn(layer, X, Y, [top, bottom], pick) {
  const [xs, ys] = [layer.x?.map?.(X), layer.y?.map(Y)];
  const { tone } = layer;
  switch (layer.kind) {
    case "Band": return [
      svg("path.band", { d: path([...xs, ...xs.toReversed()], [...layer.low, ...layer.high.toReversed()].map(Y)) }),
      xs.length <= FEW_POINTS && xs.map((x, at) => svg("path.post", { d: path([x, x], [Y(layer.low[at]), Y(layer.high[at])]) })),
    ];
    case "Reference": return svg("path.line.thin", { d: path(xs, ys) });
    case "Line": return [
      svg(tone === "plain" ? "path.line.thin" : "path.line", { d: path(xs, ys) }),
      typeof tone === "number" && xs.length <= FEW_POINTS && xs.map((x, at) => marker(tone, x, ys[at], 3)),
    ];
    case "Spans": return xs.map((x, at) =>
      [svg("path.line", { d: path([X(layer.low[at]), X(layer.high[at])], [ys[at], ys[at]]) }), marker(tone, x, ys[at], 3)]);
    case "Uprights": return xs.map((x, at) =>
      [svg("path.line", { d: path([x, x], [Y(layer.low[at]), Y(layer.high[at])]) }), marker(tone, x, ys[at], 5)]);
    case "Dots": return xs.map((x, at) => {
      const dot = marker(tone, x, ys[at], Math.sqrt(12 + 48 * layer.weights[at]));
      return pick ? pick(layer.x[at], svg("circle.reach", { cx: x, cy: ys[at], r: 15 }), dot) : dot;
    });
    case "Bars": return layer.heights.map((height, at) => {
      const [x, base] = [X(layer.edges[at]), layer.base?.[at] ?? 0];
      return svg("rect", { x, y: Y(base + height), width: 0.9 * (X(layer.edges[at + 1]) - x), height: Y(base) - Y(base + height) });
    });
    case "Mark": return [
      svg(tone === "plain" ? "path.line.thin" : "path.line", { d: path([X(layer.x), X(layer.x)], [top, bottom]) }),
      layer.interval && svg("path.line", { d: `M${X(layer.interval[0])} ${top + 6}v10m0-5H${X(layer.interval[1])}m0-5v10` }),
    ];
    default: return [];
  }
}

function key({ kind, tone, label }) {
  const line = svg(tone === "plain" ? "path.line.thin" : "path.line", { d: "M0 6h18" });
  const sign = kind === "Band" ? svg("path.band", { d: "M0 1h18v10H0z" })
    : kind === "Bars" ? svg("rect", { x: 3, y: 1, width: 12, height: 10 })
    : kind === "Mark" || (kind === "Line" && typeof tone !== "number") ? line
    : [kind !== "Dots" && line, marker(tone, 9, 6, 3.5)];
  return h("li", svg(`svg.${toneClass(tone)}`, { viewBox: "0 0 18 12", "aria-hidden": "true" }, sign), label);
}

/**
 * `pick(x, ...shapes)` wraps each dot. The figure's `scale` places further marks on its `canvas`.
 * `x_text` and `y_text` write the axes' numbers.
 */
export function plot(spec, pick) {
  const { title, caption, x_label, y_label, layers, x_range, x_ticks = [], y_ticks = [], width = WIDTH } = spec;
  const { x_text = String, y_text = (value) => value.toLocaleString("en", { maximumFractionDigits: 8 }) } = spec;
  const y_range = spec.y_range ?? fitted(layers);
  const height = y_ticks.length ? 56 + 19 * y_ticks.length : spec.height ?? 290;
  const ups = y_ticks.length ? y_ticks.map((name, at) => [at, shortened(name, 26)]) : ticks(y_range, 5).map((y) => [y, y_text(y)]);
  const alongs = x_ticks.length ? x_ticks.map((name, at) => [at, name]) : ticks(x_range, y_ticks.length ? 3 : 5).map((x) => [x, x_text(x)]);
  const left = (y_label ? 30 : 10) + 6.6 * Math.max(...ups.map(([, text]) => text.length));
  const [right, top, bottom] = [width - 16, 12, height - 40];
  const within = (share) => Math.min(Math.max(share, -9), 9);
  const X = (x) => left + (right - left) * within((x - x_range[0]) / (x_range[1] - x_range[0] || 1));
  const Y = (y) => bottom - (bottom - top) * within((y - y_range[0]) / (y_range[1] - y_range[0] || 1));
  const clip = newId();
  const canvas = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: pick ? "group" : "img", "aria-label": `${y_label || title} against ${x_label}` },
    svg("clipPath", { id: clip }, svg("rect", { x: left - 6, y: top - 6, width: right - left + 12, height: bottom - top + 12 })),
    svg("g.axes", { "aria-hidden": "true" },
      ups.map(([y, text]) => [svg("path", { d: path([left, right], [Y(y), Y(y)]) }), svg("text", { x: left - 6, y: Y(y) + 4, "text-anchor": "end" }, text)]),
      alongs.map(([x, text]) => svg("text", { x: X(x), y: bottom + 16 }, text)),
      svg("text.name", { x: (left + right) / 2, y: height - 5 }, x_label),
      svg("text.name", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }, y_label)),
    layers.map((layer) =>
      svg(`g.${toneClass(layer.tone)}`, { "clip-path": layer.kind === "Dots" ? null : `url(#${clip})` }, drawn(layer, X, Y, [top, bottom], pick))));
  const figure = h("figure.plot", title && h("h3", title),
    h("ul.legend", layers.filter((layer) => layer.label).map(key)), canvas, caption && h("figcaption.quiet", caption));
  return Object.assign(figure, { canvas, scale: { X, Y, left, right, top, bottom, width } });
}
