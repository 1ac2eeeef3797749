"""The details of a policy."""

from typing import Any

from trueplumb.metrics.findings import Sparse

# A policy's rule for one type of question, as its file keeps it.
Rule = dict[str, Any]


class PolicyDetails(Sparse):
    """The rule that a policy would keep."""

    rule: Rule
