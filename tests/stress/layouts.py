"""Each of sys1bench's layouts, read from bytes."""

from trueplumb.files.file import File
from trueplumb.files.reader import read_records
from trueplumb.stress.inputs import manifest
from trueplumb.stress.inputs.predictions import Predictions


def records_of(data, name="p"):
    return read_records(File(f"{name}.jsonl", data), unwrap=lambda record: [record])


def read_manifest(data):
    source = manifest.read(records_of(data, "m"))
    return source.items, source.costs, source.without_shortcuts, source.reading


def read_predictions(*files):
    found = Predictions(list(map(records_of, files)))
    return found, found.reading
