"""Read what is to be labelled, decide what a labeller sees of it, and freeze that in a plan."""

import hashlib
import secrets
import string
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb.calibration.items import EXAMPLES_FILE, items_to_files
from trueplumb.calibration.label.loop import Loop
from trueplumb.calibration.label.pool import Pool, read_pool
from trueplumb.calibration.label.run import judge
from trueplumb.calibration.label.run.book import MODEL
from trueplumb.calibration.label.run.labeller import NAMES_OF_ROWS, Labeller
from trueplumb.calibration.label.run.options import (
    AIMS,
    OF_LABELS,
    OF_ROWS,
    USUAL_LIMIT,
    LabelOptions,
)
from trueplumb.calibration.label.run.predictions import READING_FILE, TABLE_FILE, Predicted
from trueplumb.calibration.label.run.sheets import digest_of
from trueplumb.calibration.label.run.subject import LABELLED_BY, SHOWN_FILE, TEXT, Asks, Task
from trueplumb.calibration.label.run.trust import DRAW_FILE
from trueplumb.calibration.label.settings import LoopSettings
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.plan import Plan
from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column
from trueplumb.files.file import open_file
from trueplumb.files.labels import Options, label_key
from trueplumb.files.table import Reading, Table
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import quoted
from trueplumb.predictions.declarations import identifier
from trueplumb.predictions.question_file import QuestionFile, read_question_file
from trueplumb.predictions.rows import as_parquet
from trueplumb.predictions.texts import LabelledRow, read_examples
from trueplumb.spelling import named

NAME, METHOD = "label", 1
# With more classes than this, and than a quarter of the rows, each row has answers of its own.
_FEW_CLASSES = 20
_MOST_SHOWN, _MOST_BESIDE_A_TEXT = 40, 6
_OF_SURENESS = frozenset().union(
    *(names.PROBABILITY_WORDS, names.CONFIDENCE_WORDS, names.LOG_WORDS, names.DOUBT_WORDS),
    *(names.RIGHT_WORDS, names.WRONG_WORDS, {"score", "scores", "margin", "labelled"}),
)
_OF_ANSWERS = frozenset().union(
    *(names.MODEL_WORDS, names.SCORING_WORDS, names.REPLY_WORDS, names.ANSWER_WORDS),
    *(names.TOP_WORDS, names.GOLD_WORDS, names.PREDICTED),
    {"explanation", "reasoning", "rationale", "thinking", "top2", "topk"},
)


def plan_of_predictions(options: LabelOptions, digest: str | None) -> Plan:
    """Freeze a file's predictions, with all of its columns for the export."""
    if options.check is not None:
        raise UsageError(f"{named('check')} is for a judge's run. Name one, or leave it out.")
    settings = LoopSettings.from_options(options)
    reads = options.among("file", *OF_LABELS, *OF_ROWS)
    reads = {name: own for name, own in reads.items() if name in CalibrationOptions.model_fields}
    stated = read_question_file(options.question) if options.question else QuestionFile()
    pool, reading, table = read_pool(CalibrationOptions(**reads), yes_no=settings.is_about_yes)
    if options.random_labels and pool.known is None:
        raise table.error(f"it has no labels, so leave out {named('random_labels', True)}.")
    _require_true_labels(table, reading, pool, options)
    Loop(pool, settings)
    asks = _asked_of(pool, options)
    shown = _shown(table, reading, pool, options, asks)
    if options.model and not set(shown.columns) - set(NAMES_OF_ROWS):
        raise table.error(
            f"a model needs a text to label. {table.listing()} Name it with "
            f"{named('text', 'COLUMN')}."
        )
    files = pool.to_files() | {
        TABLE_FILE: as_parquet(pl.DataFrame([c.strings.alias(c.name) for c in table.columns])),
        READING_FILE: reading.model_dump_json(indent=1).encode(),
    }
    rows, (answers, given) = pool.rows, pool.rows.names(pool.rows.predicted)
    said = pl.Series([*answers, ""]).gather(given) if not pool.yes_no else pl.Series(given)
    stood = pl.DataFrame([pl.Series("at", pool.positions), pl.Series("p", rows.probability), said])
    identity = [identifier(table), *(table.find(n) for n, r in reading.roles.items() if r == TEXT)]
    hashed = _digest(stood, *(c.strings.to_frame() for c in identity if c))
    classes = Options(pool.classes)
    meanings = {classes.spelling(name): text for name, text in stated.described.items() if text}
    task = {
        "rows": hashed,
        "file": digest,
        "asks": asks,
        "meanings": meanings,
        "brings_model_labels": _has_model_labels(table, pool),
    }
    plan = _frozen(table.name, files, shown, task, settings, options, stated)
    if options.examples is None:
        return plan
    asked = Labeller(Predicted(plan)).question(int(pool.positions[0]))
    texts = shown.get_column(TEXT if TEXT in shown.columns else shown.columns[-1]).fill_null("")
    offered = [LabelledRow(at, text, asked, "") for at, text in enumerate(texts)]
    examples = read_examples(options.examples, options, offered, stated, reading)
    files |= items_to_files({EXAMPLES_FILE: [replace(own, question=asked) for own in examples]})
    return _frozen(table.name, files, shown, task, settings, options, stated)


def plan_of_judge(options: LabelOptions, run: Bundle) -> Plan:
    """Freeze the conversations that a judge's run asks to have labelled."""
    apt = ("check", "question", "seed")
    refuse_for_a_judge(options, *(name for name in (*OF_LABELS, *OF_ROWS) if name not in apt))
    shown, draw, trust, has_model_labels = judge.asked_by(run, options.check)
    for name in options.among("trust", "alpha") if draw.is_empty() else ():
        raise UsageError(
            f"The labels of {run.name} get their verdict only from `trueplumb judge validate`. "
            f"Give {named(name)} there."
        )
    stated = read_question_file(options.question) if options.question else QuestionFile()
    meanings = judge.MEANINGS | {name: text for name, text in stated.described.items() if text}
    task = {
        "rows": f"{_digest(shown)} {run.name}",
        "judge": run.name,
        "meanings": meanings,
        "brings_model_labels": has_model_labels,
    }
    settings = replace(LoopSettings.from_options(options), trust=options.trust or trust)
    files = {DRAW_FILE: as_parquet(draw)}
    return _frozen(run.record().subject, files, shown, task, settings, options, stated)


def refuse_for_a_judge(options: LabelOptions, *more: str) -> None:
    """Stop at an option that is about predictions or their verdict."""
    others = (aim for aim in AIMS if aim not in ("limit", "trust", "alpha"))
    for name in options.among(*others, "save_policy", *more):
        raise UsageError(f"{named(name)} is for predictions, not for a judge's run. Leave it out.")


def as_stored(options: LabelOptions) -> dict[str, Any]:
    """Return the options that were given for reading the rows. A file stands as its hash."""
    given = options.model_dump(mode="json", include={*options.among(*OF_ROWS)})
    for name in given.keys() & {"question", "examples"}:
        given[name] = digest_of(open_file(given[name]))
    return given


def _digest(*frames: pl.DataFrame) -> str:
    written = (frame.write_csv(include_header=False, float_precision=9) for frame in frames)
    return hashlib.sha256("".join(written).encode()).hexdigest()


def _frozen(
    subject: str,
    files: dict[str, bytes],
    shown: pl.DataFrame,
    about: dict[str, Any],
    settings: LoopSettings,
    options: LabelOptions,
    stated: QuestionFile,
) -> Plan:
    files = files | {SHOWN_FILE: as_parquet(shown)}
    mark = "".join(secrets.choice(string.ascii_lowercase) for _ in range(6))
    task = Task(mark=mark, options=as_stored(options), instructions=stated.instructions, **about)
    choices: dict[str, Any] = {"models": [], "limit": None}
    if options.model is not None:
        lineup = read_lineup([options.model], options.placement)
        if options.examples is not None:
            lineup.require_a_learner()
        files |= lineup.to_files()
        choices = {"models": list(lineup.routes), "limit": options.limit or USUAL_LIMIT}
    choices |= {"measure": asdict(settings), "labelling": task.model_dump()}
    return Plan.of(NAME, METHOD, subject, files, choices)


def _require_true_labels(table: Table, reading: Reading, pool: Pool, options: LabelOptions) -> None:
    """Pipelines call the model's answer `label`, and it must not pass for the truth."""
    is_full = pool.known is not None and len(pool.known.rows) >= len(pool.rows)
    if not is_full or table.tool or options.among(*OF_LABELS):
        return
    for column in (table.column(n) for n, role in reading.roles.items() if role == "true label"):
        if column.key not in names.GOLD[0] and "predicted label" not in reading.roles.values():
            raise table.error(
                f"every row has a label in {quoted(column.name)}. If those are the model's "
                f"answers, say {named('predicted', column.name)}. If they are the true labels, "
                f"none is lacking: use calibration, or say {named('gold', column.name)}."
            )


def _has_model_labels(table: Table, pool: Pool) -> bool:
    """Say whether a file marks any of its labels as a model's, as an export does."""
    if pool.known is None or (by := table.find(LABELLED_BY)) is None:
        return False
    return MODEL in map(label_key, by.take(np.array(pool.known.rows)).labels.names)


def _asked_of(pool: Pool, options: LabelOptions) -> Asks:
    """Free answers have no list to choose from, so the labeller can only say if one is right."""
    if not pool.classes:
        return "rightness"
    count, rows = len(pool.classes), pool.rows
    are_own = count > max(_FEW_CLASSES, len(rows) / 4)
    if options.classes or pool.yes_no or not are_own:
        return "class"
    if len(rows.option_sets) > 1:
        return "option"
    return "rightness" if rows.distribution is None else "class"


def _shown(
    table: Table, reading: Reading, pool: Pool, options: LabelOptions, asks: Asks
) -> pl.DataFrame:
    """Return each row's id or line, its text, and its columns that tell nothing of the answer."""
    by_role = {role: table.find(name) for name, role in reading.roles.items()}
    id_, text = identifier(table), by_role.get(TEXT)
    free = [c for c in table.columns if c.name not in reading.roles and c.shape != "empty"]
    if options.show:
        others = list(dict.fromkeys(map(table.column, options.show)))
    else:
        others = [c for c in free if c is not id_ and not _tells(c, pool, asks)]
        plain = (c for c in others if asks == "rightness" or not (text and c.fractional))
        others = list(plain)[: _MOST_BESIDE_A_TEXT if text else _MOST_SHOWN]
    if asks == "rightness" and (answer := by_role.get("predicted label")):
        others.append(answer)
    columns = {"id": id_.strings} if id_ else {table.unit: pl.Series(table.lines).cast(pl.String)}
    columns |= {c.name: c.strings for c in others if c not in (id_, text)}
    return pl.DataFrame(columns | ({TEXT: text.strings} if text else {}))


def _tells(column: Column, pool: Pool, asks: Asks) -> bool:
    """Say whether a column may give away how sure the model is, or an answer that is hidden."""
    if column.shape in NUMBERS_IN_CELLS or column.words & _OF_SURENESS:
        return True
    if asks == "rightness":
        return False
    if column.words & _OF_ANSWERS or column.shape == "map":
        return True
    if column.shape not in ("text", "number") or column.prose or column.fractional:
        return False
    answers, given = pool.rows.names(pool.rows.predicted)
    said = column.labels.mapped(Options(answers).find)[pool.positions]
    return bool(np.mean(said == given) > 0.9 and np.unique(said).size > 1)
