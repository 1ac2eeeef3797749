// What is known of a run after some of its events. `reduce` changes neither of its arguments.

const BARS = 20;
const LATEST = 6;

export const NOTHING = Object.freeze({
  plan: null,
  models: [],
  answered: 0,
  failures: [],
  cached: 0,
  sent: 0,
  retries: 0,
  lastRetry: null,
  usd: null,
  ceiling: null,
  tops: Array(BARS).fill(0),
  latest: [],
  stages: [],
  damaged: 0,
  verdicts: [],
  end: null,
});

/** Change the item of a list that has this name, or add one. */
function withItem(list, blank, change) {
  const at = list.findIndex((item) => item.name === blank.name);
  return at < 0 ? [...list, change(blank)] : list.with(at, change(list[at]));
}

const withModel = (state, name, change) =>
  withItem(state.models, { name, title: name, done: 0, total: null }, (model) => ({ ...model, ...change(model) }));

function answered(state, event) {
  let { answered, failures, tops } = state;
  for (const { failure, cause, top } of event.answers) {
    if (failure) failures = withItem(failures, { name: failure, n: 0 }, (own) => ({ ...own, n: own.n + 1, cause }));
    else answered += 1;
    if (top != null) {
      const bar = Math.min(Math.max(Math.ceil(top * BARS - 1e-9) - 1, 0), BARS - 1);
      tops = tops.with(bar, tops[bar] + 1);
    }
  }
  return {
    ...state, answered, failures, tops,
    models: withModel(state, event.model, ({ done }) => ({ done: done + 1 })),
    cached: state.cached + event.cached,
    usd: event.usd == null ? state.usd : state.usd + event.usd,
    latest: [event, ...state.latest.slice(0, LATEST - 1)],
  };
}

function staged(state, event) {
  if (event.stage === "terms") return { ...state, ceiling: event.max_cost_usd };
  if (event.stage !== "model") return { ...state, stages: [...state.stages, event] };
  const { model, title, requests } = event;
  return { ...state, models: withModel(state, model, ({ done }) => ({ title, total: requests == null ? null : done + requests })) };
}

export function reduce(state, event) {
  switch (event.kind) {
    case "plan": return { ...state, plan: event };
    case "stage": return staged(state, event);
    case "reservation": return { ...state, sent: state.sent + 1 };
    case "retry": return { ...state, retries: state.retries + 1, lastRetry: event.cause };
    case "answer": return answered(state, event);
    case "damaged": return { ...state, damaged: state.damaged + 1 };
    case "verdict": return { ...state, verdicts: [...state.verdicts, event] };
    case "end": return { ...state, end: event };
    default: return state;
  }
}
