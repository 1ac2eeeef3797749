"""What `judge converse` does: play the scenarios and, given checks, judge them."""

from trueplumb.engine.money.budget import Account
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.judge.checks.functions import require_functions
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.converse.instrument import INSTRUMENT as CONVERSE
from trueplumb.judge.findings import having
from trueplumb.judge.instrument import INSTRUMENT as JUDGE
from trueplumb.judge.options import ConverseOptions, JudgeOptions
from trueplumb.runs.options import Asking, Measuring
from trueplumb.runs.outcome import Outcome
from trueplumb.spelling import named


def converse(options: ConverseOptions, watcher: Watcher) -> Outcome:
    """Play scenarios. The judging is a run of its own, under what is left of the ceiling."""
    rules = read_checks(options.checks)
    needs_model = not all(check.is_exact for check in rules)
    require_functions(rules, options.functions)
    if options.checks and options.no_save and not options.dry_run:
        raise UsageError(f"What is played is judged as a run. Leave out {named('no_save', True)}.")
    outcome = CONVERSE.run(options, watcher)
    if options.dry_run and needs_model:
        outcome.next_step = "That leaves out the judging, which is priced once it is played."
    if (bundle := outcome.bundle) is None:
        return outcome
    played = having(outcome.findings.findings, "conversations")
    if not options.checks or outcome.stopped or not any(finding.value for finding in played):
        checks = "" if bundle.record().settings["packs"] else " --checks CHECKS"
        outcome.next_step = f"Judge them with: trueplumb judge run {bundle.in_shell}{checks}"
        return outcome
    watcher.say(" ".join([*(finding.text for finding in played), f"They are in {bundle.path}."]))
    shared = {"functions", *Measuring.model_fields, *(Asking.model_fields if needs_model else ())}
    terms = options.model_dump(include=shared, exclude_unset=True)
    if needs_model:
        terms["model"] = options.judge
        if options.max_cost_usd is not None:
            terms["max_cost_usd"] = max(options.max_cost_usd - Account(bundle.ledger()).most, 0.0)
    return JUDGE.run(
        JudgeOptions(sources=(str(bundle.path),), checks=options.checks, **terms), watcher
    )
