// A button that starts a run and opens it. Meanwhile it says what the server is waiting for.

import { get, post, runLink } from "./api.js";
import { errorBox, fill, h, pressing } from "./dom.js";

const NOTE_EVERY_MS = 1500;

/** `request` gives the path and the body, and may give a function that rewords a refusal. */
export function starter(button, request) {
  const box = errorBox();
  const note = h("p.quiet.note", { role: "status" });
  const start = () => pressing(button, box, async () => {
    const [path, body, reworded = (message) => message] = await request();
    let waiting = true;
    const poll = setInterval(async () => {
      const said = await get("api/runs").then(({ starting }) => starting.at(-1)?.note, () => null);
      if (waiting && said) fill(note, said);
    }, NOTE_EVERY_MS);
    fill(note, "Starting…");
    try {
      const { run } = await post(path, body).catch((error) => Promise.reject(reworded(error.message)));
      // Someone who has gone elsewhere meanwhile finds it under Runs.
      if (!button.isConnected) return;
      if (location.hash === runLink(run)) dispatchEvent(new Event("hashchange"));
      else location.hash = runLink(run);
    } finally {
      waiting = false;
      clearInterval(poll);
      fill(note);
    }
  });
  return { start, box, messages: [note, box] };
}

/** A form whose submit button starts a run. */
export function startingForm(button, request, ...content) {
  const { start, messages } = starter(button, request);
  const onsubmit = (event) => {
    event.preventDefault();
    start();
  };
  return h("form", { onsubmit }, content, messages);
}

export const numberIn = (input, unit = 1) => (input.value === "" ? null : +(input.valueAsNumber / unit).toPrecision(12));
