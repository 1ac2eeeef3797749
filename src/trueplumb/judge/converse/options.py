"""What a run of scenarios takes."""

from typing import Annotated

from trueplumb.judge.options import DEFAULT_JUDGE
from trueplumb.options import Option
from trueplumb.runs import options as shared


class ConverseOptions(shared.Placed, shared.Asking, shared.Measuring):
    """Play scripted scenarios against chat models.

    trueplumb judge converse customer-support --model openai:gpt-4o-mini --max-cost-usd 1
    """

    scenarios: Annotated[
        tuple[str, ...],
        Option("Files, folders or packs.", "SCENARIOS...", argument=True, required=True),
    ] = ()
    model: Annotated[
        tuple[str, ...], Option("The chat model. Repeat it for more.", takes="model", required=True)
    ] = ()
    system: Annotated[
        str | None, Option("A system prompt, in place of the scenarios'.", takes="file")
    ] = None
    memory: Annotated[bool, Option("Whether a sitting sees the earlier ones.")] = True
    judge: Annotated[str, Option("Who decides `judged` branches.", takes="model")] = DEFAULT_JUDGE
    limit: Annotated[int | None, shared.sample_size("Play a random sample of so many.")] = None
