// The first view: a form for each instrument, and the demos.

import { get, runLink } from "./api.js";
import { fill, h } from "./dom.js";
import { fileForm } from "./form.js";
import { pasteForm } from "./paste.js";
import { starter } from "./starter.js";
import { INSTRUMENTS, capital } from "./words.js";

const DEMOS = {
  calibration: "A small model sorts 300 support messages. It downloads 90 MB, once.",
  stress: "The same model meets 200 tickets, changed in a hundred ways. It takes a minute or two.",
  identity: "Two months of responses, and in one of them another model stepped in.",
  judge: "A judge reads 26 conversations, and is judged itself. It downloads 370 MB, once.",
  refactor: "Three rewritten functions, and only one of them is sound.",
};
// Forms are kept, so that what was dropped or typed outlasts a look at another view.
const forms = {};
let chosen = "calibration";

const hero = () => h("header.hero", h("h1", "No figure without its reference."),
  h("p", "Test a claim about an AI system, and get HOLDS, FAILS or INCONCLUSIVE beside what chance or a perfect model would score."));

export async function startView(wanted, health, signal) {
  // The user has gone elsewhere meanwhile, and `choose` would overwrite that address.
  if (signal.aborted) return null;
  if (health.replay_only) return [hero(), await recordings()];
  const question = h("h2");
  const panel = h("div");
  const tabs = Object.keys(INSTRUMENTS).map((name) =>
    h("button", { type: "button", value: name, onclick: () => choose(name) }, capital(name)));
  function choose(name) {
    chosen = name;
    forms[name] ??= name === "refactor" ? pasteForm(health) : fileForm(name, health);
    for (const tab of tabs) tab.ariaPressed = tab.value === name;
    fill(question, INSTRUMENTS[name]);
    fill(panel, forms[name].element);
    history.replaceState(null, "", name === "calibration" ? "#/" : `#/start/${name}`);
  }
  choose(Object.hasOwn(INSTRUMENTS, wanted) ? wanted : chosen);
  addEventListener("drop", (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    if (files.every((file) => file.name.endsWith(".py"))) choose("refactor");
    else if (chosen === "refactor") choose("calibration");
    forms[chosen].take(files, event.target);
  }, { signal });
  return [
    hero(),
    h("section.card.start", h("div.tabs", { role: "group", "aria-label": "Instrument" }, tabs), question, panel),
    h("h2.apart", "Or see one at work first"),
    h("div.demos", Object.keys(INSTRUMENTS).map(demo)),
  ];
}

function demo(name) {
  const button = h("button", { type: "button", "aria-label": `Run the ${name} demo`, onclick: () => start() }, "Run the demo");
  const { start, messages } = starter(button, () => [`api/demos/${name}`]);
  return h("div.card", h("h3", capital(name)), h("p.quiet", DEMOS[name]), button, messages);
}

async function recordings() {
  const { runs } = await get("api/runs");
  const cards = Object.entries(INSTRUMENTS).map(([name, question]) => {
    const run = runs.findLast((own) => own.instrument === name && own.status === "finished");
    return run && h("div.card", h("h3", capital(name)), h("p", question), h("p.quiet", run.subject),
      h("a.button", { href: `${runLink(run.run)}/play`, "aria-label": `Replay the ${name} run` }, "Replay"));
  });
  return [
    h("p.notice", "These are recordings of real runs, and this server executes nothing. ", h("a", { href: "#/runs" }, "See them all"), "."),
    h("div.demos", cards),
  ];
}
