"""What a constant, an operator or a date's attribute says of the types around it."""

import ast

from trueplumb.refactor.inputs.uses import Use

OF_DATES = dict.fromkeys(("year", "month", "day"), "date")
OF_DATES |= dict.fromkeys(("hour", "minute", "tzinfo"), "datetime")
OF_DATES |= dict.fromkeys(("days", "seconds"), "timedelta")


def of_constant(value: object) -> Use:
    """Return the use of a literal."""
    kind = type(value).__name__
    use = Use(
        {"int": "number", "NoneType": "absent"}.get(kind, kind), weight=3 if kind == "str" else 2
    )
    use.constants.append(value)
    return use


def tested(use: Use) -> Use:
    """Note that a value's truth is tested, and return the use of that truth."""
    use.vote("tested", 1)
    return Use("bool")


def of_time(use: Use, kind: str) -> None:
    """Note that a value is of a kind of time. A span is the difference of two dates."""
    use.vote(kind, 3)
    for operand in use.root.operands if kind == "timedelta" else ():
        operand.vote("date", 3)


def arithmetic(left: Use, operator: ast.operator, right: Use) -> Use:
    """Note what an operator needs of its operands, and return the use of its result."""
    made, pairs = Use(), ((left.root, right.root), (right.root, left.root))
    if left.root.votes["str"] >= 2 and isinstance(operator, ast.Mod):
        return Use("str")
    for own, other in pairs:
        if isinstance(operator, ast.Mult) and (own.votes["str"] or own.votes["list"]):
            other.vote("int", 3)
            return own
        if isinstance(operator, ast.Add | ast.Sub) and own.votes["timedelta"]:
            return other.vote("date", 1 if other.votes["timedelta"] else 3)
        if isinstance(operator, ast.Add) and (own.votes["str"] >= 2 or own.votes["list"]):
            return own.same(other)
    if isinstance(operator, ast.BitOr | ast.BitAnd | ast.BitXor):
        return left.same(right).vote("bits")
    whole = isinstance(operator, ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift)
    made.operands += [left, right] if isinstance(operator, ast.Sub) else []
    for own, _ in pairs:
        own.vote("int" if whole else "number", 2.5 if whole else 1.6)
        own.near.append(made)
        # What is added is of one kind with the sum. A factor need not be.
        made.near += [own] * (isinstance(operator, ast.Add | ast.Sub) or bool(own.constants))
    return made.vote("number")
