"""Python as text: what it defines, what a rewrite changes, and copies that are marked or bugged."""
