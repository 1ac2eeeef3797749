"""What the page needs of this instrument: whether code may run here, and its stages as events."""

from contextlib import closing
from functools import cache
from typing import Any

from trueplumb.errors import TrueplumbError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.refactor.instrument import Refactor
from trueplumb.refactor.options import RefactorOptions
from trueplumb.refactor.plan.experiment import settings_of
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.runs.page import Page, Preview


class RefactorPage(Page):
    """Pasted code runs only where it is isolated, unless the server was started otherwise."""

    def preview(self, _: object, options: RefactorOptions, preview: Preview, /) -> None:
        """Read the code, and run none of it."""
        super().preview(Refactor(checks_first=False), options, preview)

    def health(self, served: RefactorOptions, /) -> dict[str, Any]:
        """Say what confines pasted code."""
        means, problem = _confinement() if served.sandbox == "auto" else ([], None)
        sandbox = {"isolated": is_isolated(means), "means": means, "problem": problem}
        return {"sandbox": sandbox | {"asked": served.sandbox}}

    def refusal(self, served: RefactorOptions, plan: Plan | None, /) -> str | None:
        """Refuse code that would run with more rights than the server's operator chose."""
        if served.sandbox == "nebius":
            return "The page runs no code at Nebius. Start again with: trueplumb serve"
        run = settings_of(plan) if plan else None
        if run and (run.python or run.sandbox not in ("auto", served.sandbox)):
            beyond = "an interpreter of its own" if run.python else f'the sandbox "{run.sandbox}"'
            return (
                f"This run has {beyond}, which this server does not offer. Go on with it from the "
                "command line, with `trueplumb resume`."
            )
        if served.sandbox == "none" or is_isolated(_confinement()[0]):
            return None
        return _confinement()[1] or (
            "This machine offers no isolation, so pasted code would run with your own rights. "
            "Install bubblewrap or, if you trust all that will be pasted, start again with: "
            "trueplumb serve --sandbox none"
        )

    def stage_event(self, entry: dict[str, Any], /) -> dict[str, Any]:
        """Count a stage's lists, which are too long to send."""
        copied = ("target", "candidate", "problem", "isolation", "probes", "drifting")
        event = {key: entry[key] for key in copied if key in entry}
        event |= {key: len(entry[key]) for key in ("pins", "drifts") if key in entry}
        match entry["stage"]:
            case "survey":
                event["targets"] = [own["label"] for own in entry["entries"] if own["examined"]]
            case "plant":
                held_out = [mutant["caught"] for mutant in entry["mutants"] if mutant["held_out"]]
                event |= {"held_out": len(held_out), "caught": sum(held_out)}
            case "candidate":
                event["broken"] = {own["label"]: 0 for own in entry.get("edits", ())}
                event["broken"] |= {target: len(pins) for target, pins in entry["broken"].items()}
            case "probe":
                event["broken"] = len(entry.get("broken", ()))
        return event

    def is_watched(self, finding: Finding, /) -> bool:
        """Each function's verdict is sent, besides the whole's."""
        return finding.gates or finding.id == "refactor"


PAGE = RefactorPage()


@cache
def _confinement() -> tuple[list[str], str | None]:
    """Start a checkpoint on this machine. Name what confines it, or why it cannot start."""
    try:
        sandbox = LocalSandbox(None)  # Its folder lasts as long as it does.
        with closing(sandbox.start({}, {}, {"fields": {}})) as checkpoint:
            return checkpoint.means(), None
    except (TrueplumbError, OSError) as error:
        return [], str(error)
