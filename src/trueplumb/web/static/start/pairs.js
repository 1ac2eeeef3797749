// Which of two dropped files is which, as far as their names tell.

const wordsOf = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]+/g) ?? [];

/** Return a function that gives -1 for a file that is named as a first, 1 for a second, or else 0. */
export function sideBy(first, second) {
  const has = (name, words) => wordsOf(name).some((word) => words.split(" ").includes(word));
  return ({ name }) => has(name, second) - has(name, first);
}

const contentOf = sideBy(
  "pred preds predicted prediction predictions prob probs proba probabilities logits scores output outputs texts",
  "label labels gold truth true target targets annotations",
);

export const labelsLast = (files) => files.toSorted((a, b) => contentOf(a) - contentOf(b) || b.size - a.size);
