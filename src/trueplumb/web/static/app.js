// The frame of the page: which view is shown, the status badge, and the token.

import { get, signIn } from "./api.js";
import { compareView } from "./compare.js";
import { errorBox, fill, h, labelled, pressing } from "./dom.js";
import { INSTRUMENTS, loadInstruments } from "./instruments.js";
import { runView } from "./run/run.js";
import { runsView } from "./runs.js";
import { startView } from "./start/start.js";
import { counted } from "./words.js";

const HEALTH_EVERY_MS = 15_000;
const main = document.querySelector("main");
const badge = document.querySelector("#badge");
let health, leaving, shownBadge;

function showBadge(tone, summary, facts) {
  if (shownBadge === (shownBadge = JSON.stringify([summary, facts]))) return;
  badge.className = tone;
  fill(badge, h("summary", summary), h("ul", facts.map((fact) => h("li", fact))));
}

function describe() {
  const { version, replay_only, models } = health;
  if (replay_only) return showBadge("plain", "Replay only", [`trueplumb ${version} shows saved runs here, and executes nothing.`]);
  const lacking = models.filter((model) => model.needs);
  const offered = models.filter((model) => !model.needs);
  const own = [...INSTRUMENTS.values()].flatMap(({ status }) => status?.(health) ?? []);
  showBadge(own.every(({ good }) => good) ? "good" : "open", [counted(offered.length, "model"), ...own.map(({ summary }) => summary)].join(" · "), [
    ...own.map(({ fact }) => fact),
    `On offer: ${offered.map((model) => model.model).join(", ")}. None is tried, or downloaded, until a run asks it.`,
    ...lacking.map((model) => `${model.model} needs ${model.needs}.`),
    `trueplumb ${version}`,
  ]);
}

async function checkHealth() {
  try {
    const [found] = await Promise.all([get("api/health"), INSTRUMENTS.size || loadInstruments()]);
    health = found;
    describe();
  } catch (error) {
    showBadge("alert", error.status === 401 ? "Token needed" : "No answer", [error.message]);
    throw error;
  }
}

function tokenView() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const [button, box] = [h("button.primary", "Open"), errorBox()];
  const onsubmit = (event) => {
    event.preventDefault();
    pressing(button, box, async () => {
      await signIn(input.value.trim());
      route();
    });
  };
  return [h("h1", "This server needs its token"), h("form.card", { onsubmit }, h("div.row", labelled("Token", input), button), box)];
}

async function viewOf([page, ...names], signal) {
  // A link can carry the token after its "#", which no server is sent.
  if (page === "token") {
    history.replaceState(null, "", "#/");
    await signIn(names.join("/"));
  }
  if (!health) await checkHealth();
  if (page === "runs") return names[0] ? runView(names[0], names[1] === "play", health, signal) : runsView(signal);
  if (page === "compare") return compareView(names, health);
  return startView(names[0], health, signal);
}

async function route(event) {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  let content;
  try {
    content = await viewOf(location.hash.split("/").slice(1).map(decodeURIComponent), signal);
  } catch (error) {
    const again = h("button", { onclick: route }, "Try again");
    content = error.status === 401 ? tokenView()
      : [h("h1", "This cannot be shown"), fill(errorBox(), error.message), h("div.row", again, h("a", { href: "#/runs" }, "See the runs"))];
  }
  if (signal.aborted) return;
  const heading = fill(main, content).querySelector("h1");
  const place = /^#\/(runs|compare)/.test(location.hash) ? "#/runs" : "#/";
  for (const link of document.querySelectorAll(".top nav a")) link.ariaCurrent = link.hash === place ? "page" : null;
  document.title = `${heading.textContent} · trueplumb`;
  heading.tabIndex = -1;
  if (event) heading.focus({ preventScroll: true });
  main.querySelector("[autofocus]")?.focus({ preventScroll: true });
  if (event) scrollTo(0, 0);
}

const recheck = () => document.hidden || checkHealth().catch(() => {});
addEventListener("hashchange", route);
addEventListener("unreachable", () => showBadge("alert", "No answer", ["The server does not answer."]));
addEventListener("reachable", recheck);
addEventListener("click", (event) => badge.contains(event.target) || (badge.open = false));
addEventListener("keydown", (event) => event.key === "Escape" && (badge.open = false));
// A file that is dropped beside its place must not replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
setInterval(recheck, HEALTH_EVERY_MS);
route();
