"""The commands of the refactor instrument."""

from trueplumb.refactor.options import RefactorOptions
from trueplumb.runs.command import Command

COMMANDS = [Command("refactor", RefactorOptions)]
