// How figures are written, as trueplumb/phrases.py writes them.

export const ORDER = ["FAILS", "INCONCLUSIVE", "HOLDS"];

const places = (value) =>
  Math.abs(value) < 5e-7 ? 3 : Math.min(Math.max(3, 1 - Math.floor(Math.log10(Math.abs(value)))), 6);

export const count = (n) => n.toLocaleString("en");
export const counted = (n, noun, plural = `${noun}s`) => `${count(n)} ${n === 1 ? noun : plural}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const figure = (value) => value.toFixed(places(value));
export const percent = (share) => `${(100 * share).toFixed(Math.max(places(Math.min(share, 1 - share)) - 2, 1))}%`;
export const wholePercent = (share) => `${+(100 * share).toPrecision(6)}%`;
export const points = (share) => (Math.round(1000 * share) / 10 + 0).toFixed(1);
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function amount(cost) {
  const digits = Math.abs(cost) < 1e-12 ? 0 : Math.max(2 - Math.floor(Math.log10(Math.abs(cost))), 0);
  return cost.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" });
}

export const dollars = (usd) => `$${usd >= 1 || !usd ? usd.toFixed(2) : amount(usd).replace(/(\.\d\d+?)0+$/, "$1")}`;

export function bytes(size) {
  return size < 2 ** 20 ? `${Math.ceil(size / 1024)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
}

/** A run is named for its time in UTC. Give that in the reader's own zone. */
export function when(run) {
  const found = /^(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)-(\d\d)Z/.exec(run);
  const time = found && new Date(`${found[1]}T${found[2]}:${found[3]}:${found[4]}Z`);
  return time?.valueOf() ? time.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }) : run;
}
