"""Logs of calls to models, as gateways and tracing tools export them, and the messages in them.

`reader` picks a tool's `Log`, which turns records into `Call`s. `bodies` finds the messages in a
request or a response, and `messages` and `parts` read each, whichever service's form it has.
"""
