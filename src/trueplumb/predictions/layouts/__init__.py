"""One file for each way to lay predictions out, and the one function that picks among them.

To add a layout, write its file and add its name to one of the two lists below.

A layout of probabilities, in LAYOUTS, has two functions. `fits(search)` yields a `Source` for the
columns that it could read, with the evidence for them. `read(draft, source)` returns the rows, or
None if the values show that those columns are another layout's.

A layout that only wraps the others, as another tool's log does, has one: `recast(table, hints)`
returns the table in plain columns, with its hints, or None if it does not fit. It is in RECASTS.
logs/ says how a tool's log is added.
"""

from importlib import import_module
from typing import NamedTuple

from trueplumb.files.column import NUMBERS_IN_CELLS, Column
from trueplumb.files.table import Table
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.probabilities.source import Evidence, Search, Source
from trueplumb.predictions.roles import Roles, only_gold
from trueplumb.predictions.rows import Predictions
from trueplumb.questions import QuestionType
from trueplumb.spelling import named

LAYOUTS = ("yes_probability", "answer_confidence", "class_columns", "lists", "maps")
# These wrap the others too, and are tried even where the user has named the probabilities.
RECASTS = ("logs", "plumbline", "one_hot", "named_scores")


class Pick(NamedTuple):
    """Where the probabilities are, the layouts that fit them, and the roles that go with them."""

    source: Source
    layouts: list[str]
    roles: Roles

    def read(
        self, table: Table, hints: Hints, declared: QuestionType | None
    ) -> tuple[Predictions, Draft]:
        """Read the table in the layout that its values fit too."""
        for name in self.layouts:
            draft = Draft(table, self.roles, hints, declared)
            draft.used |= {column.name: "probability" for column in self.source.columns}
            if (rows := import_module(f".{name}", __name__).read(draft, self.source)) is not None:
                return rows, draft
        raise AssertionError("the values fit none of the layouts that claimed their columns")


def recast(table: Table, hints: Hints) -> tuple[Table, Hints]:
    """Return a table as columns that the layouts of probabilities know."""
    found = (import_module(f".{n}", __name__).recast(table, hints) for n in RECASTS)
    return next(filter(None, found), (table, hints))


def pick(table: Table, roles: Roles, hints: Hints) -> Pick | None:
    """Pick the columns with the best evidence, or name the rivals; None if no layout fits."""
    search = Search(table, roles, hints)
    fits = [(s, name) for name in LAYOUTS for s in import_module(f".{name}", __name__).fits(search)]
    if (best := min((s.why for s, _ in fits), default=Evidence.NONE)) is Evidence.NONE:
        return None
    fits = [(source, name) for source, name in fits if source.why is best]
    fits.sort(key=lambda fit: table.columns.index(fit[0].columns[0]))
    sources, source = [source for source, _ in fits], fits[0][0]
    if best is Evidence.IN_RANGE and roles.text and roles.predicted is roles.correct is None:
        raise table.error(
            f"{source.title} could be a model's probability, or this could be a file of texts to "
            f"put to a model. Choose with {source.option} or {named('model', 'embedded')}."
        )
    first, *rivals = {tuple(s.columns): s for s in sources}.values()
    if rivals:
        options = f"{first.option} or {rivals[0].option}"
        if max(len(s.columns) for s in sources) > 8:
            options = named("probability", ["COLUMN", "COLUMN", "..."])
        if all(len(s.columns) == 1 for s in sources):
            titles = [s.columns[0].name for s in (first, *rivals)[:8]]
            options += f", or compare them with {named('signal', titles)}"
        more = f" (or {len(rivals) - 1} more)" if len(rivals) > 1 else ""
        raise table.error(
            f"the probabilities could be in {first.title} or in {rivals[0].title}{more}. "
            f"Choose with {options}."
        )
    if not (roles.gold or roles.correct):
        naming = [s.gold for s in sources if s.gold and s.classes == source.classes]
        roles = roles.assign(
            gold=_gold_for(table, source, [*dict.fromkeys(naming)] or search.golds)
        )
    return Pick(source, [name for _, name in fits], roles)


def _gold_for(table: Table, source: Source, candidates: list[Column]) -> Column:
    """Find the true labels under a name of their own."""
    first, golds = source.columns[0], [c for c in candidates if c not in source.columns]
    if len(golds) > 1 and len(source.columns) == 1 and first.shape not in NUMBERS_IN_CELLS:
        # `p_fraud` goes with `fraud` or `is_fraud`, and P(yes) with a column of two values.
        linked = [c for c in golds if c.words & first.words]
        golds = linked or [c for c in golds if len(c.labels.names) <= 2] or golds
    return only_gold(table, golds)
