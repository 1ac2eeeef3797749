// A refactor run's six stages, and the plumb graph of its candidates.

import { fill, h, svg, toneOf, verdict } from "../../dom.js";
import { count, counted, percent } from "../../words.js";

const STAGES = ["survey", "pin", "plant", "candidate", "probe", "dossier"];
const [WIDTH, TOP, CABLE, WIDEST_DEGREES] = [170, 34, 132, 50];
const MOST_CABLES = 24;
// A small share must still show, so the angle follows its square root.
const degrees = (share) => WIDEST_DEGREES * Math.sqrt(share);
const sum = (events, key) => events.reduce((total, event) => total + event[key], 0);

export function stagesView() {
  const [list, beam, note] = [h("ol.stages"), h("div.plumb"), h("p.quiet")];
  const cables = new Map();
  function update(state, live) {
    // A run that is resumed under a new method starts again at its survey.
    const events = state.stages.slice(Math.max(state.stages.findLastIndex(({ stage }) => stage === "survey"), 0));
    const of = Object.fromEntries(STAGES.map((name) => [name, events.filter((event) => event.stage === name)]));
    // A function may be probed again, and its later record then stands for both.
    of.probe = [...new Map(of.probe.map((event) => [JSON.stringify([event.candidate, event.target]), event])).values()];
    const now = current(of, events.at(-1));
    fill(list, STAGES.map((name, at) => {
      const mood = at === now && live ? "now" : now === STAGES.length || of[name].length ? "done" : "waiting";
      const word = { done: at && now < STAGES.length ? "so far" : "done", now: "at work", waiting: state.end ? "not finished" : "to come" }[mood];
      return h(`li.${mood}`, h("strong", name), h("small", word), h("span", of[name].length > 0 && told(name, of)));
    }));
    const hung = hanging(of, state.verdicts);
    const shown = hung.slice(0, MOST_CABLES).map((own) => {
      const cable = cables.get(own.key) ?? cables.set(own.key, newCable()).get(own.key);
      cable.update(own);
      return cable.element;
    });
    // A cable that stays in its place swings to its new angle, where one that is put back would jump.
    for (const child of [...beam.children]) if (!shown.includes(child)) child.remove();
    shown.forEach((element, at) => beam.children[at] === element || beam.insertBefore(element, beam.children[at]));
    fill(note, hung.length ? "A rewrite that behaves as before hangs plumb. The more of its probes drift, or else of its pins break, the further it swings."
      : "Each rewrite will hang here, once it is tried.", hung.length > MOST_CABLES && ` These are the first ${MOST_CABLES} of ${hung.length}.`);
  }
  return { element: h("div", list, beam, note), update };
}

/** Each function is pinned, tested on planted bugs and probed in its turn. */
function current(of, last) {
  if (of.dossier.length) return STAGES.length;
  return STAGES.indexOf({ pin: "plant", plant: "probe" }[last?.stage] ?? (last ? "pin" : "survey"));
}

function told(name, of) {
  const own = of[name];
  switch (name) {
    case "survey": return `${counted(own[0].targets.length, "function")} to examine`;
    case "pin": return `${counted(sum(own, "pins"), "call")} pinned`;
    case "plant": return !sum(own, "held_out") ? "no bug was held out" : `${sum(own, "caught")} of ${counted(sum(own, "held_out"), "held-out bug")} caught`;
    case "candidate": return `${counted(own.flatMap(({ broken }) => Object.values(broken)).reduce((a, b) => a + b, sum(of.probe, "broken")), "pin")} broken`;
    case "probe": return !sum(own, "probes") ? (sum(own, "drifts") ? "a pinned call drifts" : "none was run") : `${count(sum(own, "drifting"))} of ${counted(sum(own, "probes"), "probe")} drift`;
    default: return "written";
  }
}

/** Return each candidate, and each of its functions if it has several. */
function hanging(of, verdicts) {
  const candidates = new Map(of.candidate.map((event) => [event.candidate, event]));
  return [...candidates].flatMap(([name, { broken, problem }]) => {
    const cable = (target) => {
      const probes = of.probe.filter((event) => event.candidate === name && (!target || event.target === target));
      const ruled = verdicts.find(({ scope }) => (scope.candidate ?? name) === name && scope.function === target);
      const own = target ? [target] : Object.keys(broken);
      const pinned = (label) => sum([...of.pin, ...of.plant].filter((event) => event.target === label), "pins");
      return {
        broken: own.reduce((total, label) => total + broken[label], sum(probes, "broken")), pins: own.reduce((total, label) => total + pinned(label), 0),
        key: JSON.stringify([name, target]), name: target ?? name, whole: !target, problem, verdict: ruled?.verdict,
        probes: sum(probes, "probes"), drifting: sum(probes, "drifting"), drifts: sum(probes, "drifts"),
      };
    };
    const targets = Object.keys(broken);
    return [cable(), ...(targets.length > 1 ? targets.map(cable) : [])];
  });
}

/** "No drift" stands alone only under a HOLDS. */
function seen({ problem, verdict: ruled, probes, drifting, drifts, broken, pins }) {
  if (problem) return "not run";
  if (drifting) return `${percent(drifting / probes)} of ${counted(probes, "probe")} drift`;
  if (broken) return `${count(broken)} of ${counted(pins, "pin")} broken`;
  if (drifts) return "a pinned call drifts";
  if (ruled === "FAILS") return "it changes what callers see";
  if (!probes) return ruled === "HOLDS" ? "needs no probe of its own" : "not probed";
  return ruled === "HOLDS" ? `no drift in ${counted(probes, "probe")}` : ruled ? "no drift seen, on thin evidence" : "not finished";
}

function newCable() {
  const at = (share, radius) => {
    const angle = (degrees(share) * Math.PI) / 180;
    return [TOP + radius * Math.sin(angle), radius * Math.cos(angle)];
  };
  const swing = svg("g.swing", { style: { transformOrigin: `${TOP}px 0` } },
    svg("line", { x1: TOP, x2: TOP, y2: CABLE - 26 }),
    svg("path", { d: `M${TOP - 3.5} ${CABLE - 32}h7v4l6.5 6L${TOP} ${CABLE}l-10-22 6.5-6z` }));
  const scale = svg("g.scale",
    svg("path", { d: `M${TOP} 0V${CABLE + 6}A${CABLE + 6} ${CABLE + 6} 0 0 0 ${at(1, CABLE + 6)}` }),
    [0, 0.1, 0.5, 1].map((share) => {
      const [x, y] = at(share, CABLE + 21);
      return [svg("path.tick", { d: `M${at(share, CABLE + 3)}L${at(share, CABLE + 9)}` }), svg("text", { x, y: y + 2 }, share ? `${100 * share}%` : "plumb")];
    }));
  const caption = h("figcaption");
  const element = h("figure", svg("svg", { viewBox: `0 0 ${WIDTH} ${CABLE + 30}`, "aria-hidden": "true" }, scale, swing, svg("circle", { cx: TOP, r: 4 })), caption);
  function update(own) {
    const { name, whole, verdict: ruled, probes, drifting, broken, pins } = own;
    const share = drifting ? drifting / probes : broken / Math.max(pins, 1);
    element.className = [toneOf(ruled) ?? "plain", whole ? "whole" : "", share || own.drifts || ruled === "HOLDS" ? "" : "slack"].join(" ");
    swing.style.transform = `rotate(${-degrees(share)}deg)`;
    fill(caption, h(whole ? "strong" : "code", name), h("small", seen(own)), ruled && verdict(ruled));
  }
  return { element, update };
}
