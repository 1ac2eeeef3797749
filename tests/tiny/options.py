from typing import Annotated

from trueplumb.options import Option
from trueplumb.runs import options as shared


class TinyOptions(shared.Tested, shared.Asking, shared.Measuring):
    """Count the rude lines of a file."""

    file: Annotated[
        str, Option("One text a line.", "FILE", takes="file", argument=True, required=True)
    ] = ""
    model: Annotated[object, Option("Who answers.", takes="model")] = "random"
    most_rude: Annotated[
        float, Option("The share that may be rude.", gt=0, lt=1, stage="derive")
    ] = 0.5
