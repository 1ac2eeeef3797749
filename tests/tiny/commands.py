from tests.tiny.options import TinyOptions
from trueplumb.runs.command import Command

COMMANDS = [Command("tiny", TinyOptions)]
