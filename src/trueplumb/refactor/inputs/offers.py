"""The kinds of input that the user's own factories and strategies give."""

import builtins
from collections import defaultdict
from collections.abc import Sequence

from trueplumb.errors import InputError
from trueplumb.refactor.inputs.compounds import Either, OneOf
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.source.program import Program


def offered(program: Program, file: str, offers: Sequence[Shape]) -> dict[str, Kind]:
    """Return each kind by the name of its factory or strategy, and by the class that it makes.

    A factory's own parameters are drawn like any function's, and may take an earlier offer.
    """
    guesser, kinds = Guesser(Uses([program], file), {}, "whole", {}), dict[str, Kind]()
    by_class = defaultdict[str, list[Kind]](list)
    for offer in offers:
        name, guesser.offered = offer["name"], dict(kinds)
        if "problem" in offer:
            raise InputError(f"{file}: {name} cannot be used, since {offer['problem']}.")
        try:
            head = f"load({program.module(file)!r}).{name}("
            kinds[name] = (
                OneOf(offer["sources"], name)
                if "sources" in offer
                else guesser.call(head, name, offer["parameters"], name)
            )
        except UnbuildableError as error:
            raise InputError(
                f"{file}: no value of the type {error} can be made for {name}."
            ) from None
        if offer["type"] and not hasattr(builtins, offer["type"]):
            by_class[offer["type"]].append(kinds[name])
            kinds[offer["type"]] = Either(by_class[offer["type"]][:])
    if not kinds:
        raise InputError(f"{file}: it has no factory or strategy. Define one, with a public name.")
    return kinds
