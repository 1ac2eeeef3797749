"""The page's Resume runs only what the server offers, and only the user's own runs."""

import shutil
import time
from pathlib import Path

from tests.scripted import Reply, tickets


def test_resume_needs_a_model_that_is_offered_and_a_run_of_ones_own(serve, run, write, server):
    model = f"openai:m,base_url={server.url}"
    server.script = lambda seen: Reply({}, 402) if seen.number > 3 else None
    # A name that the page offers, for a model that it does not.
    run("calibration", write("t.csv", tickets(9)), "--model", f"{model},name=embedded")
    (own,) = Path("results").glob("2*")
    shutil.copytree(own, "results/theirs")
    server.script, server.seen = lambda _: None, []
    answer = serve().http.post(f"/api/runs/{own.name}/resume", json={"yes": True})
    assert (answer.status_code, "does not offer" in answer.text) == (403, True)
    site = serve(own_models=[model])
    answer = site.http.post("/api/runs/theirs/resume", json={"yes": True})
    assert (answer.status_code, "--trust-bundle" in answer.text, server.seen) == (403, True, [])
    assert site.http.post(f"/api/runs/{own.name}/resume").status_code == 201
    while site.http.get(f"/api/runs/{own.name}").json()["status"] == "running":
        time.sleep(0.1)
    assert site.http.get(f"/api/runs/{own.name}").json()["status"] == "finished"
