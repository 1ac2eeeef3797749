"""A check's cases within each class, so that no class is lost in the average."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from trueplumb.phrases import quoted
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import Bounds
from trueplumb.stats.tails import rate_bounds
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.classes import class_tolerance
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import Study

# From the items of a class, and the words that name them, to their case if they have one.
CaseOf = Callable[[Bools, str], Case | None]


def by_class(study: Study, sheet: Sheet, claim: Claim, ways: Iterable[CaseOf]) -> Claim:
    """Add to a claim each of these cases, in each class. They read `sheet.with_extras`."""
    classes, ways, cases = study.classes[sheet.model, sheet.name], list(ways), []
    for label, (members, size) in classes.items():
        if members.any():
            within = f" in the class {quoted(label)}"
            found = [case for way in ways if (case := way(members, within)) is not None]
        else:
            says = f"No item of the class {quoted(label)} was asked."
            found = [Case("no items", 0.0, 0, lambda _: (0.0, 1.0), says)]
        cases += [case._replace(label=label, among=size) for case in found]
    limit = min(claim.class_limit, class_tolerance(claim.limit, len(classes)))
    return replace(claim, classes=[*claim.classes, *cases], class_limit=limit)


def sharpened(bounds: Bounds, terms: Floats, cluster: Ints, least: float) -> Bounds:
    """Raise a lower bound where few clusters have nearly all their terms at 1.

    The bootstrap's three moments are too cautious there. If a share p of the clusters is wholly at
    1, and no term can be under `least`, the mean is at least p + (1 - p) * least, and p has an
    exact bound. The two bounds share the error rate.
    """
    intact = np.bincount(renumbered(cluster), terms < 1)
    broken, mean = int(np.count_nonzero(intact == 0)), float(terms.mean())

    def sharper(alpha: float) -> tuple[float, float]:
        share = rate_bounds(broken, intact.size, alpha=alpha / 2)[0]
        exact = min(share + (1 - share) * least, mean)
        return max(bounds(alpha / 2)[0], exact), bounds(alpha)[1]

    return sharper
