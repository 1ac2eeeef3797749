"""The public files of predictions with 2,000 rows or more, read apart from the product."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.tables import DATA


@dataclass(frozen=True)
class RealFile:
    """`probabilities` has a column a class or, for a lone confidence, for wrong and for right."""

    name: str
    probabilities: np.ndarray
    gold: np.ndarray
    answers: np.ndarray | None = None
    logits: np.ndarray | None = None

    def arguments(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return these rows as `calibration.measure` takes them."""
        if self.answers is None:
            return {"probabilities": self.probabilities[rows], "labels": self.gold[rows]}
        confidence, predicted = self.probabilities[rows, 1], self.answers[rows]
        return {"confidence": confidence, "correct": self.gold[rows], "predicted": predicted}

    def decisions(self, policy, rows: np.ndarray) -> list:
        """Apply a policy to these rows, one at a time, as production would."""
        if self.answers is None:
            return [policy.apply(p) for p in self.probabilities[rows].tolist()]
        return list(map(policy.apply, self.probabilities[rows, 1], self.answers[rows]))

    @property
    def correct(self) -> np.ndarray:
        """Whether each answer is right."""
        lone = self.answers is not None
        return self.gold == (1 if lone else self.probabilities.argmax(axis=1))


def real_files() -> Iterator[RealFile]:
    frame = pd.read_csv(DATA / "hpc_cv.csv")
    classes = ["VF", "F", "M", "L"]
    yield RealFile("hpc_cv", frame[classes].to_numpy(), frame.obs.map(classes.index).to_numpy())
    logits, gold = (np.load(DATA / "cifar10_resnet20" / f"{n}.npy") for n in ("scores", "targets"))
    logits = logits.astype(float)
    yield RealFile("cifar10_resnet20", special.softmax(logits, axis=1), gold, logits=logits)
    saved = np.load(DATA / "cifar10_wideresnet.npz")
    yield RealFile("cifar10_wideresnet", saved["predictions"].astype(float), saved["ground_truth"])
    frame = pd.read_csv(DATA / "imagenet_gluon_senet154.csv")
    both = np.c_[1 - frame.confidence, frame.confidence]
    right = (frame.true_label == frame.pred_label).to_numpy().astype(int)
    yield RealFile("imagenet_gluon_senet154", both, right, frame.pred_label.to_numpy())
