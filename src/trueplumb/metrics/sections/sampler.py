"""What a verdict on an agreement of samples owes to their small number, in words."""

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sampler import SamplerDetails
from trueplumb.phrases import figure
from trueplumb.spelling import named


def sampler(finding: Finding) -> Finding:
    """Say whether the shares are off by more than a perfectly calibrated sampler's would be."""
    samples, floor = SamplerDetails.of(finding).samples, finding.floor
    if samples == 1:
        return finding.worded(
            "The samples agreed on every row, so their agreement tells no row from another. Check "
            "that the server samples at all, or take more samples."
        )
    coarse = f"Shares of {samples or 'a few'} samples are coarse"
    mend = f"Take more samples, or use {named('recalibrate', True)}."
    if floor is None or finding.value is None:
        return finding.worded(f"{coarse}, which can alone fail a calibrated sampler. {mend}")
    text = (
        f"{coarse}: a perfectly calibrated sampler would score an ECE of about "
        f"{figure(floor.mean)} here, and up to {figure(floor.p95)}."
    )
    if finding.value > floor.p95:
        mend = "so the model itself is off, and more samples will not fix that."
        return finding.worded(f"{text} This one scores {figure(finding.value)}, {mend}")
    return finding.worded(
        f"{text} This one scores {figure(finding.value)}, so the model itself is not shown to be "
        f"off. {mend}"
    )
