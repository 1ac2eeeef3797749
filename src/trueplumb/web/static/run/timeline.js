// A run's events as they arrive, and its state after any number of them.

import { get, kept, runPath, signed } from "../api.js";
import { NOTHING, reduce } from "./reducer.js";

const SNAPSHOT_EVERY = 500;
const RETRY_MS = 2000;
const SAVED = "trueplumb.events";

export class Timeline {
  events = [];
  /** "opening", "live" once the ledger so far is read, "lost", or "ended". */
  connection = "opening";
  notes = [];
  problem = null;
  #snapshots = [NOTHING];
  #last = { at: 0, state: NOTHING };

  /** `changed` is called after every event, and whenever the connection changes. */
  constructor(run, signal, changed) {
    Object.assign(this, { run, signal, changed });
    this.#restore();
    addEventListener("pagehide", () => this.#save(), { signal });
    signal.addEventListener("abort", () => this.source.close());
    this.#connect();
  }

  stateAt(at) {
    const near = Math.min(Math.floor(at / SNAPSHOT_EVERY), this.#snapshots.length - 1);
    const fromLast = this.#last.at <= at && this.#last.at >= near * SNAPSHOT_EVERY;
    let { at: done, state } = fromLast ? this.#last : { at: near * SNAPSHOT_EVERY, state: this.#snapshots[near] };
    while (done < at) {
      state = reduce(state, this.events[done++]);
      if (done % SNAPSHOT_EVERY === 0) this.#snapshots[done / SNAPSHOT_EVERY] = state;
    }
    this.#last = { at, state };
    return state;
  }

  #connect() {
    const seq = this.events.findLast((event) => "seq" in event)?.seq;
    this.source = new EventSource(signed(`${runPath(this.run)}/events${seq == null ? "" : `?after=${seq}`}`));
    this.source.onmessage = ({ data }) => this.#take(JSON.parse(data));
    this.source.onerror = () => this.#lost();
  }

  #take(event) {
    if (event.kind === "plan") this.#reopened(event);
    else if (event.kind === "live") this.connection = "live";
    else if (event.kind === "notes") this.notes = event.notes;
    else this.events.push(event);
    if (this.events.length % SNAPSHOT_EVERY === 0) this.stateAt(this.events.length);
    if (event.kind === "end") {
      this.source.close();
      this.connection = "ended";
    }
    this.changed();
  }

  /** Verdicts have no place in the ledger, so each connection sends them anew. */
  #reopened(plan) {
    if (this.connection === "lost") dispatchEvent(new Event("reachable"));
    this.connection = "opening";
    this.events.length = this.events.findLastIndex((event) => "seq" in event) + 1;
    this.events[0] = plan;
    this.#snapshots.length = Math.min(this.#snapshots.length, Math.floor(this.events.length / SNAPSHOT_EVERY) + 1);
    this.#last = { at: 0, state: NOTHING };
  }

  /** A browser tries again by itself, but not after a refusal, whose reason it keeps from us. */
  async #lost() {
    this.connection = "lost";
    this.changed();
    const refusal = await get(runPath(this.run)).then(() => null, (error) => error);
    if (this.source.readyState !== EventSource.CLOSED || this.connection !== "lost") return;
    if (refusal?.status < 500) this.problem = refusal.message;
    else setTimeout(() => this.signal.aborted || this.#connect(), RETRY_MS);
    this.changed();
  }

  /** With no room for this, a reload reads the ledger from its start, which gives the same state. */
  #save() {
    if (this.connection !== "ended") kept(() => sessionStorage.setItem(SAVED, JSON.stringify([this.run, this.events])));
  }

  #restore() {
    const [run, events] = kept(() => JSON.parse(sessionStorage.getItem(SAVED))) ?? [];
    if (run === this.run) this.events = events;
    kept(() => sessionStorage.removeItem(SAVED));
  }
}
