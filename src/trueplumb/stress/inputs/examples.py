"""What a model may learn from before it is asked: never an item of the source."""

from collections.abc import Sequence

from trueplumb.errors import InputError
from trueplumb.files.file import read_file
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted
from trueplumb.predictions.texts import state_key
from trueplumb.questions import Example
from trueplumb.spelling import named
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.inputs import manifest
from trueplumb.stress.inputs.layout import Input, Source
from trueplumb.stress.items import Item
from trueplumb.stress.options import StressOptions

_GENERATED = 2_000


def examples_for(source: Source, options: StressOptions, lineup: Lineup) -> Sequence[Example]:
    """Return a table's own examples, a manifest's, or those that an encoder needs of a task."""
    if options.examples:
        lineup.require_a_learner()
        return source.examples or _unseen(_of_manifest(options.examples, options, source), source)
    encoders = [spec for spec in lineup.specs.values() if spec.provider == "finetuned"]
    if not (encoders and source.task):
        return ()
    count = max(spec.count("examples", _GENERATED) for spec in encoders)
    source.reading.notes.append("The examples were generated with another seed.")
    return _unseen(generate(source.task, count, -1 - options.seed, options.tier or "plain"), source)


def _of_manifest(file: str, options: StressOptions, source: Source) -> list[Item]:
    if not manifest.fits(inputs := [Input(read_file(file))]):
        raise InputError(f"{file}: for these items, {named('examples')} must be a manifest too.")
    taught = manifest.read(inputs, StressOptions())
    if options.strict:
        taught.reading.require_every_row(named("strict", True))
    source.reading.notes += taught.reading.aside_notes("example")
    return taught.items


def _unseen(items: Sequence[Item], source: Source) -> list[Example]:
    """Leave out each item that shares its text or its cluster with one that is to be measured."""
    texts = {state_key(item.state) for item in source.items}
    clusters = {item.cluster for item in source.items} - {None}
    unseen = [i for i in items if state_key(i.state) not in texts and i.cluster not in clusters]
    if not unseen:
        raise InputError(
            "Every example is also an item to be measured, so the result would flatter the model. "
            "Give other examples."
        )
    if shared := len(items) - len(unseen):
        source.reading.notes.append(f"Left out: {counted(shared, 'example')} that the items hold.")
    return [
        Example(state=item.state, question=own.question, gold=own.gold)
        for item in unseen
        for own in item.questions.values()
        if own.gold is not None and not item.only_unknowable
    ]
