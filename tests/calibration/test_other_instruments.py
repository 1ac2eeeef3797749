"""A file or a run that belongs to another instrument is named as such."""


def test_a_manifest_is_sent_to_stress_and_that_run_is_no_second_model(run, write, tmp_path):
    run("generate", "support_tickets", "my items.jsonl", "--rows", 4)
    refused = run("calibration", "my items.jsonl")
    assert refused.code == 1
    assert "trueplumb stress 'my items.jsonl' --suite calibration" in " ".join(refused.err.split())

    assert run("stress", "my items.jsonl", "--suite", "calibration", "--model", "mock").code == 0
    stress = next((tmp_path / "results").glob("2*"))
    costs = ("--escalation-cost", 1, "--error-cost", 5, "--escalate-to", stress)
    refused = run("calibration", write("p.csv", "p,y\n0.9,1\n0.2,0\n"), *costs)
    assert "it is a stress run" in " ".join(refused.err.split())
