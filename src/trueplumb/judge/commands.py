"""The commands of the judge instrument."""

from trueplumb.runs.command import Command

COMMANDS: list[Command] = []
