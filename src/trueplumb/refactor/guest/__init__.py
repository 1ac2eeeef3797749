"""What runs inside the sandbox, under the user's interpreter.

It needs Python 3.10 and the standard library alone, and imports nothing from outside this folder.
trueplumb itself imports only the modules that work on every system: `descriptions`, `hooks`, and
`watch` with what that imports.
"""
