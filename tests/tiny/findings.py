from trueplumb.evidence.findings import Details


class RudeDetails(Details):
    rude: int
    limit: float
