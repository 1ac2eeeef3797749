"""A labelling as a run: its plan, its ledger, its sheets and its labellers."""
