"""A table with a row for each turn: who spoke, and what they said."""

from trueplumb.judge.transcripts.records import Layout
from trueplumb.judge.transcripts.threads import threads_of
from trueplumb.traces.messages import CONTENT, ROLE

LAYOUT = Layout(
    name="a table of turns",
    rank=3,
    fits=lambda fields: not (fields.keys().isdisjoint(ROLE) or fields.keys().isdisjoint(CONTENT)),
    threads=lambda file: threads_of(file.held(), lambda fields: [fields], by_turn=True),
)
