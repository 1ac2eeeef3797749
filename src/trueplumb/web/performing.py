"""Do what a request asked for, as the command line would."""

import ast
import tempfile
import textwrap
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from trueplumb.calibration.plan import make_plan
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.identity.archives import open_archive
from trueplumb.identity.fitting import fit_model
from trueplumb.identity.ruling_commands import store_to_write
from trueplumb.identity.settings import Settings
from trueplumb.identity.start import keep_rulings, score_archives
from trueplumb.judge import start as judging
from trueplumb.judge.start_validation import start_validation
from trueplumb.phrases import listed
from trueplumb.refactor.planning import Job, plan_files
from trueplumb.refactor.program import parsed
from trueplumb.refactor.units import definitions
from trueplumb.runs.comparing import plan_comparison
from trueplumb.runs.demos import run_demo
from trueplumb.runs.history import finished_findings
from trueplumb.runs.outcome import Outcome, derive_again
from trueplumb.runs.revising import with_settings
from trueplumb.runs.runner import Asking, resume, start
from trueplumb.stress.start import start_stress
from trueplumb.web import placing, schemas
from trueplumb.web.results import open_run
from trueplumb.web.site import Site


def perform(work: schemas.Work, site: Site, watcher: Watcher, how: Asking) -> Outcome:
    """Run some work to its end, and keep it under the site's results."""
    results = site.results
    if isinstance(work, schemas.Consent):
        how = replace(how, terms=placing.terms_of(work))
    match work:
        case schemas.Demo():
            return run_demo(work.demo, results, watcher, how)
        case schemas.Calibration():
            return start(make_plan(placing.calibration_job(site, work)), results, watcher, how)
        case schemas.Stress():
            source, job = placing.stress_job(site, work)
            return start_stress([source], job, results, watcher, how)
        case schemas.Identity():
            return _identity(work, site, watcher)
        case schemas.Judge():
            order = placing.judge_order(site, work)
            if (marking := placing.judge_marking(site, work)) is None:
                return judging.start(judging.plan_judging(order), results, watcher, how)
            return start_validation(order, marking, watcher, how, anew=True, save=True)
        case schemas.Refactor():
            return start(_pasted(work, site), results, watcher, how)
        case schemas.Resume():
            how = replace(how, terms=placing.terms_of(work.consent), trust=False)
            return resume(open_run(results, work.resume), watcher, how)
        case schemas.Revise():
            finished_findings(bundle := open_run(results, work.revise))
            plan = with_settings(bundle.plan(), {}, placing.wishes_of(work.decisions))
            return derive_again(plan, bundle.ledger(), results)
        case schemas.Pair():
            runs = [open_run(results, name) for name in work.compare]
            settings = placing.comparison_settings(runs, work.tolerance)
            plan = plan_comparison([str(run.path) for run in runs], results, settings)
            return derive_again(plan, Ledger(), results)


def _identity(order: schemas.Identity, site: Site, watcher: Watcher) -> Outcome:
    if not order.against:
        raise UsageError(
            "Add the reference: archives whose producers you trust, or a fitted model."
        )
    references = [placing.placed(site, id_) for id_ in dict.fromkeys(order.against)]
    reading, store = placing.archive_reading(order), store_to_write(None, site.results, save=True)
    with tempfile.TemporaryDirectory(".fit", dir=site.uploads) as folder:
        against = references[0]
        if len(references) > 1:
            plain = replace(reading, route=None, window=None)
            archives = (open_archive(path, plain) for path in references)
            fitted = fit_model(archives, version=1, seed=0, say=watcher.say)
            fitted.save(against := str(Path(folder, "reference.model")))
        sources = [placing.placed(site, order.file)]
        outcome = score_archives(
            sources, against, reading, order.task, Settings(), site.results, watcher.say
        )
    if store is not None:
        keep_rulings(outcome, store, lambda _: None)
    return outcome


def _pasted(order: schemas.Refactor, site: Site) -> Plan:
    """Plan the two versions as files, alone in a folder."""
    versions = {"original": order.before, "rewrite": order.after}
    with tempfile.TemporaryDirectory(".code", dir=site.uploads) as folder, chdir(folder):
        for name, code in versions.items():
            if not code.strip():
                raise UsageError(f"The {name} is empty. Paste a function, with its imports.")
            # A function that is copied out of a class or a chat comes indented.
            text = textwrap.dedent(code) if code.lstrip("\r\n")[0] in " \t" else code
            Path(f"{name}.py").write_bytes(text.rstrip().encode(errors="replace") + b"\n")
        job = Job(seconds=order.seconds, sandbox=site.sandbox)
        plan = plan_files(Path("original.py"), Path("rewrite.py"), job)
        subject = _changed_names(*(Path(f"{name}.py").read_bytes() for name in versions))
    return replace(plan, record=plan.record.model_copy(update={"subject": subject}))


def _changed_names(before: bytes, after: bytes) -> str:
    """Name what two versions both define, and refuse those that leave nothing to compare."""
    trees = parsed(before, "original.py"), parsed(after, "rewrite.py")
    ours, theirs = (
        {own.name: ast.dump(own) for node in tree.body for own in definitions(node)}
        for tree in trees
    )
    if ast.dump(trees[0]) == ast.dump(trees[1]):
        raise UsageError("The two versions are the same code, so there is nothing to compare.")
    shared = [name for name in ours if name in theirs]
    if ours and not shared:
        raise UsageError(
            f"The original defines {listed(ours)}, and the rewrite {listed(theirs) or 'nothing'}. "
            "Give the function the same name in both."
        )
    changed = [name for name in shared if ours[name] != theirs[name]] or shared
    return f"{listed(changed, most=3) or 'code'} (pasted)"
