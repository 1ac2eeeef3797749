"""Why a function has no HOLDS, and the step that is likeliest to give it one."""

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, listed
from trueplumb.refactor.findings import FunctionDetails
from trueplumb.refactor.records import ACCEPTABLE, Doubt
from trueplumb.spelling import named

# These follow from any of the causes after them, and are then not said.
_EFFECTS = ("few_caught", "edit_unseen", "no_bugs")
_ROOTS = ("all_raised", "out_of_time", "unreached")
# The first of these that a function has gives its step. More time would lift none before that one.
_FIRST = ("test", "all_raised", *ACCEPTABLE, "out_of_time", "unreached")


def reason_of(key: str, details: FunctionDetails) -> str:
    """Say what keeps a function from holding. What is no key is in words already."""
    such = f", such as {details.raised}" if details.raised else ""
    if "NameError" in such:
        such += " (is an import missing?)"
    flaky, failed = counted(details.flaky, "probe"), counted(details.pins_failed, "pin")
    missed, lines = len(details.unreached), counted(details.changed_lines, "changed line")
    return {
        "stopped": "the run stopped before it was probed",
        "out_of_time": "the time ran out before its search began",
        "returns_function": "it returns a function, which was not called",
        "returns_opaque": "it returns an object that cannot be looked into",
        "flaky": f"with the same seeds, {flaky} differed in what varies from run to run",
        "pins_failed": f"it fails {failed}, by no drift that could be confirmed",
        "unreached": f"{missed:,} of {lines} {'was' if missed == 1 else 'were'} not wholly reached",
        "no_bugs": "no bug could be planted to test the pins",
        "few_caught": f"the probes noticed only {noticed(details)}",
        "edit_unseen": "no probe noticed any of the bugs that were planted on its changed lines",
        "all_raised": f"the original raised an exception on every one{such}",
        "only_direct": "it differs when it is called directly, though not through its callers",
        "callers": f"it is judged through {listed(details.through)}, which got no HOLDS",
        "no_callers": "its parameters changed, and nothing calls it in both versions",
    }.get(key, key)


def noticed(details: FunctionDetails) -> str:
    """Count the held-out bugs that a pin or a probe noticed."""
    caught = details.caught + details.caught_by_probes
    return f"{caught:,} of {counted(details.held_out, 'held-out bug')}"


def keys_of(finding: Finding) -> list[str]:
    """Return what keeps a function from holding, less what merely follows from the rest."""
    details = FunctionDetails.of(finding)
    keys = [*dict.fromkeys([*finding.unseen, *details.lacks])]
    is_explained = any(_cause(key, details.causes) in _ROOTS for key in keys)
    keys = [key for key in keys if not (is_explained and key in _EFFECTS)]
    keys = [key for key in keys if key != "few_caught" or "edit_unseen" not in keys]
    ranks = {cause: at for at, cause in enumerate(_FIRST)}
    return sorted(keys, key=lambda key: ranks.get(_cause(key, details.causes), len(ranks)))


def step_for(key: str, causes: list[Doubt]) -> str:
    """Say what to do about one of those keys, or about the text of one of the `causes`."""
    more_time = f"Allow more {named('seconds')}, or choose it with {named('function')}."
    a_test = "Add a test that calls it with real arguments"
    by_eye, accept = "Check that by eye", "if it is meant, run `trueplumb accept`."
    an_effect = "Add a test in which that has an effect on a result or on a mock"
    steps = {
        "stopped": "Resume the run.",
        "out_of_time": more_time,
        "unreached": "Add a test that runs those lines, or delete them if nothing can.",
        "unbuildable all_raised original_unfit parameter": (
            f"{a_test}, annotate its parameters, or give factories with {named('inputs')}."
        ),
        "few_caught edit_unseen no_bugs": (
            "Add a test whose result depends on the changed lines. The report lists those bugs."
        ),
        "result returns_function returns_opaque": "Add a test that uses what it returns.",
        "statement keyword": f"{an_effect}; or {accept}",
        "number": f"Add a test with a value at that number; or {accept}",
        "fake blocked": f"{a_test} and a stand-in that answers as the real thing does.",
        "unimportable": f"Name an interpreter that has its libraries, with {named('python')}.",
        "flaky chance": "Sort or seed whatever varies from one call to the next, in both versions.",
        "unconfirmed pins_failed": (
            "Look for state that one call leaves to the next, and add a test that starts afresh."
        ),
        "encoding": 'Name the encoding, as in encoding="utf-8".',
        "only_direct": "Add a test in which a caller passes that, or give the function a new name.",
        "callers": "Settle those first.",
        "no_callers": "Delete it, or keep its parameters.",
        "test": "Run that test on both versions, to see why.",
        "signature trait lost_name": f"Put it back; or {accept}",
        "data": f"Commit that apart, or choose functions with {named('function')}.",
        "clock private_state": f"{by_eye}, and undo that part of the edit or commit it apart.",
        "outside decorator declared fields value": f"{by_eye}, and {accept}",
    }
    cause = _cause(key, causes)
    return next((step for names, step in steps.items() if cause in names.split()), "")


def _cause(key: str, causes: list[Doubt]) -> str:
    return next((own.cause for own in causes if own.text == key), key)
