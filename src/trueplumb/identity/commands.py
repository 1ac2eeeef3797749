"""The commands of the identity instrument."""

from trueplumb.runs.command import Command

COMMANDS: list[Command] = []
