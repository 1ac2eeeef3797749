"""Which conversations are of which version."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trueplumb.errors import InputError, UsageError
from trueplumb.files.column import name_key
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.checks.names import tools_in, uncalled
from trueplumb.judge.findings import Cited
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, Transcripts
from trueplumb.judge.transcripts.records import MODEL, Row, Rows
from trueplumb.judge.trials.series import Series, scores_in, series_of
from trueplumb.judge.trials.tasks import Tasks
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named
from trueplumb.traces.fields import name_in

SOURCE = "source"
_MOST_UNNAMED = 8


@dataclass
class Side:
    """A version's conversations by their `ids`, each with its task, its task's name and cluster.

    So many more records are `unread`. If it is `sampled`, chance alone may have left out a task.
    """

    name: str
    ids: list[str]
    tasks: list[int]
    names: list[str]
    clusters: list[int]
    series: list[Series]
    unread: int = 0
    sampled: bool = False


@dataclass
class Contrast:
    """Two versions, and any `model` that both are of. The checks `apart` cannot be compared."""

    old: Side
    new: Side
    by: str
    model: str | None = None
    apart: list[str] = field(default_factory=list)
    unplaced: int = 0


class Version(NamedTuple):
    """The conversations at some places of a run."""

    name: str
    places: list[int]


class Offer(NamedTuple):
    """A version with its run, its tasks, and the checks on which its judge is validated."""

    version: Version
    judged: Judged
    tasks: Tasks
    validated: Collection[str]


def field_of(versions: str | None) -> str | None:
    """Return the field that the option `versions` names."""
    return versions and name_key(versions.partition("=")[0])


def as_versions(parts: Sequence[Transcripts], versions: str | None) -> Sequence[Transcripts]:
    """Mark each conversation with its source, if that is its version.

    Where sources share a model's name, each gets its own, since labels and rates go by that.
    """
    if field_of(versions) != SOURCE or len(parts) < 2:
        return parts
    for part in (part for part in parts if not part.conversations):
        raise InputError(f"{part.subject}: it gave no conversation, so it cannot be compared.")
    names = [part.subject for part in parts]
    if len(set(names)) < len(names):
        names = ["old", "new"] if len(parts) == 2 else [str(at + 1) for at in range(len(parts))]
    models = [model for part in parts for model in {own.model for own in part.conversations}]
    for name, part in zip(names, parts, strict=True):
        mark = f" ({name})" if len(set(models)) < len(models) else ""
        for own in part.conversations:
            own.model, own.fields = own.model + mark, own.fields | {SOURCE: name}
        sole = {own.model for own in part.conversations}
        whose = sole.pop() if len(sole) == 1 else None
        part.left_out = [
            LeftOut(model=out.model + mark if out.model else whose, why=out.why)
            for out in part.left_out
        ]
        part.played = {model + mark: how for model, how in part.played.items()}
    return parts


def as_labelled(file: Rows, conversations: Sequence[Conversation]) -> Rows:
    """Name the models of a source's own labels as the run does."""
    models = {own.model for own in conversations if own.fields.get(SOURCE) == file.name}
    if not models:
        return file

    def renamed(row: Row) -> Row:
        stated = name_in(row.fields, MODEL)
        known = models & {f"{stated} ({file.name})"} if stated else models
        return Row(row.number, row.fields | {"model": min(known)}) if len(known) == 1 else row

    return replace(file, rows=list(map(renamed, file.rows)))


def versions_in(study: Study) -> list[Version]:
    """Return the versions that a plan names, the old one first; none if it compares nothing."""
    if (stated := study.settings.versions) is None:
        if study.settings.margin is not None:
            raise UsageError(
                f"{named('margin')} is for a comparison. Give {named('versions')} too."
            )
        return []
    key, places = field_of(stated) or "", defaultdict(list)
    for at, conversation in enumerate(study.conversations):
        if (value := value_of(conversation, key)) is not None:
            places[value].append(at)
    if not places:
        fields = dict.fromkeys(name for own in study.conversations for name in own.fields)
        raise InputError(
            f"No conversation has a field {quoted(key)} that a run keeps. Give "
            f"{named('versions')} one of {listed(['model', *fields], most=12)}; or name two "
            f"sources, with {named('versions', SOURCE)}."
        )
    wanted = stated.partition("=")[2].strip()
    if key == "model" and not wanted:
        for out in (o for o in study.settings.left_out if o.model and o.model not in places):
            raise InputError(f"{out.model} has no conversation to compare. {out.why}")
    each = _parsed(wanted, places, key) if wanted else [[value] for value in places]
    values = [value for own in each for value in own]
    if (
        len(each) < 2
        or len(set(values)) < len(values)
        or (not wanted and len(each) > _MOST_UNNAMED)
    ):
        raise UsageError(
            f"{named('versions')} needs an old and a new version, with no value in both, as in "
            f"{key}=OLD,NEW. The values of {key} are {listed(places, most=12)}."
        )
    lead = "" if key in ("model", SOURCE) else f"{key} "
    return [
        Version(lead + "+".join(own), sorted(a for v in own for a in places[v])) for own in each
    ]


def value_of(conversation: Conversation, key: str) -> str | None:
    """Return a conversation's value of a field, as a user would type it."""
    own = {"model": conversation.model, "category": conversation.category}
    value = own[key] if key in own else conversation.fields.get(key)
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return None if value is None else str(value)


def _parsed(text: str, known: Collection[str], key: str) -> list[list[str]]:
    """Read "a+b,c". A value may hold either mark, so the longest that fits is taken."""
    versions: list[list[str]] = [[]]
    while text := text.lstrip():
        fits = (v for v in known if text.startswith(v) and text[len(v) :].lstrip()[:1] in ",+")
        if (value := max(fits, key=len, default=None)) is None:
            raise InputError(
                f"No conversation has the {key} {quoted(text.partition(',')[0])}. Use "
                f"{listed(known, most=12)}."
            )
        versions[-1].append(value)
        rest = text[len(value) :].lstrip()
        versions += [[]] if rest.startswith(",") else []
        text = rest[1:]
    return [own for own in versions if own]


def contrasts(old: Offer, new: Offer, apart: Sequence[str] = ()) -> Iterator[Contrast]:
    """Set two versions side by side: model by model, if both have the same few."""
    first, second = _by_model(old), _by_model(new)
    if len(first) > 1 and first.keys() == second.keys():
        for model, places in first.items():
            sides = _side(old, places), _side(new, second[model])
            yield Contrast(*sides, old.tasks.by, model, list(apart))
    else:
        sides = _side(old, old.version.places), _side(new, new.version.places)
        yield Contrast(*sides, old.tasks.by, None, list(apart))


def _by_model(offer: Offer) -> dict[str, list[int]]:
    places, conversations = defaultdict(list), offer.judged.study.conversations
    for at in offer.version.places:
        own = conversations[at]
        places[own.model.removesuffix(f" ({own.fields.get(SOURCE)})")].append(at)
    return places


def _side(offer: Offer, places: Sequence[int]) -> Side:
    judged, tasks, study = offer.judged, offer.tasks, offer.judged.study
    series = list(series_of(judged, places, scores_in(study.conversations), offer.validated))
    tools, checks = tools_in(study.conversations[at] for at in places), study.checks
    for own, check in zip((own for own in series if own.kind == "check"), checks, strict=True):
        own.uncalled = uncalled(check, tools)
        cases, failing = judged.cases[own.name], [mark.fails for mark in own.marks]
        failed = (at for at, code in enumerate(own.codes) if failing[code])
        own.cited = {at: Cited.citing(cases[places[at]].judgment) for at in failed}
    models = {None, *(study.conversations[at].model for at in places)}
    return Side(
        name=offer.version.name,
        ids=[study.conversations[at].id for at in places],
        tasks=[tasks.of[at] for at in places],
        names=[tasks.names[at] for at in places],
        clusters=[tasks.clusters[at] for at in places],
        series=series,
        unread=sum(out.model in models for out in study.settings.left_out),
        sampled=study.settings.limit is not None
        and len(study.conversations) >= study.settings.limit,
    )
