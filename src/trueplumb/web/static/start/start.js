// The first view: a form for each instrument, and the demos.

import { get, runLink } from "../api.js";
import { fill, h } from "../dom.js";
import { fileForm } from "./form.js";
import { INSTRUMENTS } from "../instruments.js";
import { starter } from "../starter.js";
import { capital } from "../words.js";

// Forms are kept, so that what was dropped or typed outlasts a look at another view.
const forms = {};
let chosen;

const hero = () => h("header.hero", h("h1", "No figure without its reference."),
  h("p", "Test a claim about an AI system, and get HOLDS, FAILS or INCONCLUSIVE beside what chance or a perfect model would score."));

export async function startView(wanted, health, signal) {
  // The user has gone elsewhere meanwhile, and `choose` would overwrite that address.
  if (signal.aborted) return null;
  if (health.replay_only) return [hero(), await recordings()];
  const question = h("h2");
  const panel = h("div");
  const [first] = INSTRUMENTS.keys();
  const tabs = [...INSTRUMENTS.keys()].map((name) =>
    h("button", { type: "button", value: name, onclick: () => choose(name) }, capital(name)));
  function choose(name) {
    chosen = name;
    const instrument = INSTRUMENTS.get(name);
    forms[name] ??= (instrument.ownForm ?? fileForm)(instrument, health);
    for (const tab of tabs) tab.ariaPressed = tab.value === name;
    fill(question, instrument.question);
    fill(panel, forms[name].element);
    history.replaceState(null, "", name === first ? "#/" : `#/start/${name}`);
  }
  choose(INSTRUMENTS.has(wanted) ? wanted : chosen ?? first);
  addEventListener("drop", (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    const owner = [...INSTRUMENTS.values()].find(({ claims }) => claims?.(files));
    if (owner || INSTRUMENTS.get(chosen).claims) choose(owner?.name ?? first);
    forms[chosen].take(files, event.target);
  }, { signal });
  return [
    hero(),
    h("section.card.start", h("div.tabs", { role: "group", "aria-label": "Instrument" }, tabs), question, panel),
    h("h2.apart", "Or see one at work first"),
    h("div.demos", [...INSTRUMENTS.values()].filter((own) => own.demo).map(demoCard)),
  ];
}

function demoCard({ name, demo }) {
  const button = h("button", { type: "button", "aria-label": `Run the ${name} demo`, onclick: () => start() }, "Run the demo");
  const { start, messages } = starter(button, () => [`api/demos/${name}`]);
  return h("div.card", h("h3", capital(name)), h("p.quiet", demo), button, messages);
}

async function recordings() {
  const { runs } = await get("api/runs");
  const cards = [...INSTRUMENTS.values()].map(({ name, question }) => {
    const run = runs.findLast((own) => own.instrument === name && own.status === "finished");
    return run && h("div.card", h("h3", capital(name)), h("p", question), h("p.quiet", run.subject),
      h("a.button", { href: `${runLink(run.run)}/play`, "aria-label": `Replay the ${name} run` }, "Replay"));
  });
  return [
    h("p.notice", "These are recordings of real runs, and this server executes nothing. ", h("a", { href: "#/runs" }, "See them all"), "."),
    h("div.demos", cards),
  ];
}
