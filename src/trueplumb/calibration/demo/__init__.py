"""The demo: support messages written and labelled by a model, put to the embedded model."""

from pathlib import Path

from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan
from trueplumb.engine.results import recorded_card
from trueplumb.errors import ModelUnavailableError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Model, ModelCard, Say
from trueplumb.models.providers import open_model
from trueplumb.questions import Answer
from trueplumb.runs.options import Demo

FOLDER = Path(__file__).parent
RECORDING = FOLDER / "recorded.jsonl"
_NOTES = (
    "The demo's messages were written for this project, and are model-labelled.",
    "The demo sets --max-error 0.1 and --tolerance 0.1. Its rows are too few to decide at the "
    "default tolerance, 0.05.",
    "To ship a threshold, save it: trueplumb show --save-policy policy.json",
)
_OFFLINE = (
    "With no network to download the embedded model, the demo measures that model's recorded "
    "answers."
)


def demo_plan(demo: Demo) -> Plan:
    """Return the plan of the demo."""
    options = CalibrationOptions(
        file=str(FOLDER / "tickets.csv"),
        question=str(FOLDER / "question.yaml"),
        examples=str(FOLDER / "examples.csv"),
        max_error=0.1,
        tolerance=0.1,
        seed=demo.seed,
        limit=demo.limit,
    )
    return make_plan(options, *_NOTES)


def demo_models(plan: Plan, material: Material, say: Say) -> dict[str, Model]:
    """Return the embedded model or, where it cannot be had, its recorded answers."""
    try:
        return {"embedded": open_model(Lineup.of(plan).specs["embedded"], material, say)}
    except ModelUnavailableError as error:
        say(f"{error}\n{_OFFLINE}")
        return {"embedded": _recording()}


def _recording() -> Model:
    """Replay the ledger of an earlier run of the demo."""
    ledger = Ledger(RECORDING)
    card = recorded_card(ledger, "embedded") or ModelCard(title="the embedded model")
    update = {"title": f"a recording of {card.title}", "notes": [_OFFLINE], "version": None}
    answers = {entry["request"]: entry["answers"] for entry in ledger.entries("answer")}
    return Model.one_by_one(
        card.model_copy(update=update), lambda request, name, _: Answer(**answers[request.id][name])
    )
