// Which of two dropped files is which, as far as their names tell.

const wordsOf = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]+/g) ?? [];

/** Return a function that gives -1 for a file that is named as a first, 1 for a second, or else 0. */
function sideBy(first, second) {
  const has = (name, words) => wordsOf(name).some((word) => words.split(" ").includes(word));
  return ({ name }) => has(name, second) - has(name, first);
}

export const versionOf = sideBy(
  "before old orig original base baseline prev previous legacy bak backup",
  "after new rewrite rewritten refactor refactored candidate changed fixed",
);
const contentOf = sideBy(
  "pred preds predicted prediction predictions prob probs proba probabilities logits scores output outputs texts",
  "label labels gold truth true target targets annotations",
);

const stem = ({ name }) => name.replace(/\.py$/, "");

/** The original, then its rewrite. A copy or a checkout resets a file's time, so that comes last. */
export const originalFirst = (files) => files.toSorted((a, b) =>
  versionOf(a) - versionOf(b) || stem(a).localeCompare(stem(b), "en", { numeric: true }) || a.lastModified - b.lastModified);

export const labelsLast = (files) => files.toSorted((a, b) => contentOf(a) - contentOf(b) || b.size - a.size);
