"""A run that plumbline saved: each record has its `prediction` whole, or none if it failed."""

from dataclasses import replace

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints

_KEPT = ("labels", "gold_label", "question_type")


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Its `confidence` is a vendor's ranking signal, and never stands for the probability."""
    ids, whole = table.find("case_id"), table.find("prediction")
    if ids is None or whole is None or not table.find("prompt_hash") or hints.probability:
        return None
    said = [own if isinstance(own, dict) else {} for own in whole.nested]
    if not any("prob_selected" in own for own in said):
        return None
    fields = {"predicted": "label"}
    if any(own.get("distribution") for own in said):
        fields |= {"probabilities": "distribution", "confidence": "confidence"}
    elif any(own.get("prob_selected") is not None for own in said):
        fields |= {"confidence": "prob_selected"}
    columns = [replace(ids, name="id"), *filter(None, map(table.find, _KEPT))]
    columns += [Column.of(name, [own.get(key) for own in said]) for name, key in fields.items()]
    return replace(table, columns=columns, form="a saved run of plumbline"), hints
