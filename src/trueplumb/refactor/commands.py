"""The commands of the refactor instrument."""

from trueplumb.runs.command import Command

COMMANDS: list[Command] = []
