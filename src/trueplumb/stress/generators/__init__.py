"""Seeded generators of labelled items, each with its control twins."""

from typing import Literal

Tier = Literal["plain", "policy"]

# Each task's module, which also names its files in `questions/` and `phrases/`, and its languages.
TASKS = {
    "support_tickets": ("tickets", ["en"]),
    "phishing_email": ("phishing", ["en"]),
    "rag_relevance": ("retrieval", ["en"]),
    "log_triage": ("logs", ["en"]),
    "policy_compliance": ("compliance", ["en"]),
    "guardrail_intent": ("guardrails", ["en"]),
    "multilingual_tickets": ("tickets", ["de", "es", "fr", "hi"]),
}
