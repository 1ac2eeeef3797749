"""Each of sys1bench's layouts, read from bytes."""

from trueplumb.files.file import File
from trueplumb.stress.inputs import manifest, predictions
from trueplumb.stress.inputs.layout import Input
from trueplumb.stress.options import StressOptions


def input_of(data, name="p"):
    return Input(File(f"{name}.jsonl", data))


def read_manifest(data):
    source = manifest.read([input_of(data, "m")], StressOptions())
    return source.items, source.costs, source.without_shortcuts, source.reading


def read_predictions(*files):
    found = predictions.read(list(map(input_of, files)), StressOptions())
    return found, found.reading
