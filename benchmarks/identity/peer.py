"""Print punchmark's verdict on each trial. It runs under the Python that has punchmark.

PYTHON benchmarks/identity/peer.py MODEL TRIALS ARCHIVE...
"""

import json
import sys
from pathlib import Path

from punchmark.archive import read_archive
from punchmark.calibrate import lookup_threshold, score_set, t_statistic
from punchmark.detector import fitted_from_params
from punchmark.modelfile import read_model

model, trials, *archives = map(Path, sys.argv[1:])
document = read_model(model)
fitted = fitted_from_params(
    document.detector_id, document.candidates, document.params, document.view
)
sets = [read_archive(path, document.candidates) for path in archives]
scored = {own.route: score_set(fitted, own).rows for own in sets}
flagged = []
for route, writers, numbers in json.loads(trials.read_text()):
    rows = [scored[writer][number] for writer, number in zip(writers, numbers, strict=True)]
    point = lookup_threshold(document.operating_points, sets[0].task, route, 0.01, len(rows))
    statistic = t_statistic(rows, route, document.candidates.routes)
    flagged.append(point is not None and statistic < point.threshold)
print(json.dumps(flagged))
