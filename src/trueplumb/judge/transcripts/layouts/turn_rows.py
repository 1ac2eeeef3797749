"""A table with a row for each turn: who spoke, and what they said."""

from trueplumb.judge.transcripts.records import CONTENT, ROLE, Layout
from trueplumb.judge.transcripts.threads import threads_of

LAYOUT = Layout(
    fits=lambda file: not (file.keys.isdisjoint(ROLE) or file.keys.isdisjoint(CONTENT)),
    messages=lambda fields, _: [fields],
    threads=lambda file: threads_of(file, by_turn=True),
)
