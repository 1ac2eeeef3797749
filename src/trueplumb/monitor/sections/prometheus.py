"""The findings in Prometheus's text format, version 0.0.4."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.monitor.findings import ClaimDetails, MonitorDetails, WatchDetails
from trueplumb.monitor.sections.document import is_shifted
from trueplumb.monitor.sections.sentences import KINDS

PREFIX = "trueplumb_monitor_"
_HELP = {
    "verdict": "1 for the verdict that stands, and 0 for the two others.",
    "alarm": "1 if any claim has raised an alarm.",
    "alarm_row": "The row at which the first alarm came.",
    "rows": "The rows in the watch.",
    "labels": "The rows that have a label.",
    "audit_rows": "The rows on the audit sheet that wait for a label.",
    "latest_row_timestamp_seconds": "The time of the newest row.",
    "claim_alarm": "1 if this claim has raised an alarm.",
    "claim_holds": "1 if the latest rows show that this claim holds.",
    "claim_limit": "The limit that was promised.",
    "claim_value": "The figure on the latest rows.",
    "claim_lower_bound": "A lower bound on the figure.",
    "claim_upper_bound": "An upper bound on the figure.",
    "claim_rows": "The labelled rows that the figure is of.",
    "shifted": "1 if this has changed in the traffic. It is no verdict on the promise.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def as_prometheus(findings: Sequence[Finding]) -> str:
    """Return a gauge for each figure. What is not known has no sample."""
    head, *rest, last = findings
    overall, watch = MonitorDetails.of(head), WatchDetails.of(last)
    samples = defaultdict[str, list[str]](list)

    def add(labels: Mapping[str, str], /, **values: float | None) -> None:
        pairs = {"watch": watch.name, **labels}.items()
        written = ",".join(f'{key}="{value.translate(_ESCAPES)}"' for key, value in pairs)
        for name, value in values.items():
            if value is not None:
                samples[name].append(f"{PREFIX}{name}{{{written}}} {float(value):.15g}")

    for verdict in ("HOLDS", "FAILS", "INCONCLUSIVE"):
        add({"verdict": verdict}, verdict=head.verdict == verdict)
    add({}, alarm=overall.alarms > 0, alarm_row=overall.alarm_row, rows=head.n)
    add({}, labels=watch.labelled, audit_rows=watch.to_label)
    add({}, latest_row_timestamp_seconds=watch.latest)
    for finding in rest:
        if finding.id not in KINDS:
            add({"of": finding.id.removesuffix("_shift")}, shifted=is_shifted(finding))
            continue
        labels, (low, high) = (
            {"claim": finding.id, **finding.scope},
            finding.interval or (None,) * 2,
        )
        add(labels, claim_alarm=finding.verdict == "FAILS", claim_holds=finding.verdict == "HOLDS")
        add(labels, claim_limit=ClaimDetails.of(finding).limit, claim_value=finding.value)
        add(labels, claim_lower_bound=low, claim_upper_bound=high, claim_rows=finding.n)
    lines = []
    for name in filter(samples.__contains__, _HELP):
        lines += [f"# HELP {PREFIX}{name} {_HELP[name]}", f"# TYPE {PREFIX}{name} gauge"]
        lines += samples[name]
    return "\n".join(lines) + "\n"
