// The instruments that the server has: each one's options, and whatever its own script exports.
//
// A script is static/page.js in its instrument's folder, beside any page.css. All of its exports are optional:
//   demo         a sentence on its demo, which is then offered
//   layout       how the form of its options is laid out; see form.js
//   ownForm      (instrument, health) => a form in place of that one
//   claims       (files) => whether dropped files are its own, whichever form is open
//   status       (health) => what it adds to the badge
//   lead         (report) => the sections at the top of a finished run
//   explore      (run) => what follows them
//   ownView      (summary, health, signal) => a view of a run in place of the usual one, if it has one for that run
//   stages       () => a live view of its own work
//   reportTitle  what its whole report is called
//   comparison   what a paired comparison of two runs rules on, which is then offered
//   names        what to call its findings, by id, beside another run's

import { get } from "./api.js";
import { h } from "./dom.js";

export const INSTRUMENTS = new Map();

export async function loadInstruments() {
  const described = await get("api/page/instruments");
  const scripts = await Promise.all(described.map(({ name, has_script }) => has_script && import(`./instruments/${name}/page.js`)));
  for (const { name } of described.filter(({ has_style }) => has_style)) {
    document.head.append(h("link", { rel: "stylesheet", href: `instruments/${name}/page.css` }));
  }
  described.forEach((own, at) => INSTRUMENTS.set(own.name, { ...own, ...scripts[at] }));
}
