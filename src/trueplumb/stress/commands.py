"""The commands of the stress instrument."""

from trueplumb.runs.command import Command
from trueplumb.stress.options import CanaryOptions, GenerateOptions, StressOptions

COMMANDS = [
    Command("stress", StressOptions),
    Command("generate", GenerateOptions, "trueplumb.stress.generators.export:write_manifest"),
    Command(
        "canary", CanaryOptions, "trueplumb.stress.canary.instrument:INSTRUMENT.run", ["no_cache"]
    ),
]
