"""What is to be judged: files, folders, a pack's examples, saved runs, or records in memory."""

from pathlib import Path

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.files.file import STANDARD_INPUT
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.converse.play import Stage
from trueplumb.judge.files import EXAMPLES_FILE, packs, path_of
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import Transcripts
from trueplumb.judge.transcripts.reader import read_transcripts
from trueplumb.runs.history import find_run
from trueplumb.runs.runner import how_to_resume
from trueplumb.spelling import named


def saved_run(source: object, results: Path) -> Bundle | None:
    """Return the run that a source names, unless it names a file, a folder or a pack."""
    if not isinstance(source, str):
        return None
    if ((path := Path(source).expanduser()) / PLAN_FILE).is_file():
        return Bundle(path)
    if source == STANDARD_INPUT or path.exists() or source in packs():
        return None
    is_dated = source[:1].isdigit() and not path.suffix
    if source == "latest" or is_dated or (results / source).is_dir():
        return find_run(source, results, ("judge", "converse"))
    raise InputError(
        f"{source}: there is no such file, run or pack. Check the path, or see `trueplumb runs`."
    )


def sole_run(options: JudgeOptions) -> Bundle | None:
    """Return the judge's run that the sources name, if that is all that they name."""
    bundle = saved_run(options.sources[0], options.results) if len(options.sources) == 1 else None
    return bundle if bundle and bundle.record().instrument == "judge" else None


def opened(source: object, options: JudgeOptions) -> tuple[Transcripts, list[Check]]:
    """Return a source's conversations, and the checks that go with them, if any."""
    if (bundle := saved_run(source, options.results)) is None:
        path = located(source)
        if not (isinstance(path, Path) and path.name == EXAMPLES_FILE and _is_pack(path.parent)):
            return read_transcripts(path, options), []
        of_examples = options.model_copy(update={"name": options.name or "examples"})
        transcripts = read_transcripts(path, of_examples)
        transcripts.subject = f"the examples of {path.parent.resolve().name}"
        return transcripts, read_checks([] if options.checks else [str(path.parent)])
    plan = bundle.plan()
    if options.name or options.assistant or options.memory:
        raise UsageError(
            f"{source}: a run's conversations are already read. Leave out {named('name')}, "
            f"{named('assistant')} and {named('memory')}, or name the transcripts."
        )
    if plan.instrument == "judge":
        study = Study(plan)
        kept = study.settings.left_out, study.settings.notes, study.settings.played
        return Transcripts(plan.record.subject, study.conversations, *kept), study.checks
    if plan.instrument != "converse":
        raise UsageError(f"{source}: it is a {plan.instrument} run, which holds no conversations.")
    transcripts = Stage(plan, bundle.ledger()).transcripts()
    if not transcripts.conversations:
        raise InputError(
            f"{bundle.path}: no conversation is finished.{how_to_resume(bundle, kept=False)}"
        )
    shipped = (path for name in plan.record.settings["packs"] if (path := packs().get(name)))
    return transcripts, read_checks(map(str, shipped))


def located(source: object) -> object:
    """Return the path that a text names. A pack stands for its examples."""
    if not isinstance(source, str):
        return source
    if not _is_pack(path := Path(source) if source == STANDARD_INPUT else path_of(source)):
        return path
    if not (path / EXAMPLES_FILE).is_file():
        raise InputError(
            f"{source}: this pack has no examples. Name transcripts, with "
            f"{named('checks', source)}."
        )
    return path / EXAMPLES_FILE


def _is_pack(path: Path) -> bool:
    return (path / "checks").is_dir()
