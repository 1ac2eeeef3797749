from tests.tiny.findings import RudeDetails
from trueplumb.report.sections import Document, Ruling
from trueplumb.spelling import named


def worded(finding):
    details = RudeDetails.of(finding)
    limit = named("most_rude", details.limit)
    return finding.worded(f"{details.rude} of {finding.n} lines are rude, against {limit}.")


def sections(finding):
    ruling = [Ruling(finding.verdict, finding.text, [])]
    return Document("Rudeness", "", ruling, ruling)
