"""Rewrites from a model."""

import pytest

from tests import scripted
from tests.refactor.parts import DRIFTING, FEE, SOUND, bundle_of, save
from tests.scripted import Reply
from trueplumb.errors import InputError
from trueplumb.questions import Answer
from trueplumb.refactor.plan.proposals import rewrite_in


def fenced(code):
    return f"Here it is.\n```python\n{code}```\nDone."


def rewriting(seen):
    bold = "freely" in seen.body["messages"][-1]["content"]
    return scripted.chat(seen.body, text=fenced(DRIFTING if bold else SOUND))


@pytest.fixture
def propose(run):
    save(".", {"fee.py": FEE})
    return lambda *flags: run("refactor", "fee.py", "--seconds=0.4", "--json", *flags)


@pytest.mark.usefixtures("quick_retries")
def test_each_rewrite_gets_a_verdict_and_a_failed_model_falls_back(propose, run, server):
    server.script = lambda s: Reply({}, 404) if s.body["model"] == "gone" else rewriting(s)
    steps = "".join(f"  - openai:{name},base_url={server.url}\n" for name in ("gone", "there"))
    save(".", {"chain.yaml": f"models:\n{steps}"})
    wholes = [f for f in propose("--propose=fallback:chain.yaml").all("refactor") if f["gates"]]
    assert [(f["scope"]["candidate"], f["verdict"]) for f in wholes] == [
        ("conservative", "HOLDS"),
        ("bold", "FAILS"),
    ]
    assert all("there" in f["details"]["by"] for f in wholes)
    assert {p.name for p in bundle_of().glob("*-*.p*")} == {
        "conservative-change.patch",
        "bold-change.patch",
        "bold-drifts.py",
    }
    assert run("verify").code == 0
    asking = (bundle_of() / "report.md").read_text("utf-8").partition("The asking")[2]
    assert ("requests sent" in asking, "decisions" in asking) == (True, False)


def test_a_dry_run_and_a_low_ceiling_send_nothing(propose, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    server.script = rewriting
    model = "--propose=openai:gpt-4o-mini", f"--base-url={server.url}"
    assert propose(*model, "--dry-run")["estimate"]["value"] > 0
    assert (propose(*model, "--max-cost-usd=0.0000001").code != 0, server.seen) == (True, [])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (SOUND, SOUND),
        (f"<think>{fenced(DRIFTING)}</think>{fenced(SOUND)}", SOUND),
        (fenced(FEE) + "\n" + fenced(SOUND) + "\n```\nfee(3)\n```", SOUND),
    ],
    ids=["bare", "after thinking", "shown twice"],
)
def test_the_code_is_found_in_a_reply(reply, expected):
    assert rewrite_in(Answer(text=reply), FEE) == expected


def test_a_part_of_the_file_is_put_in_its_place():
    other = "\n\ndef other():\n    pass\n"
    assert rewrite_in(Answer(text=fenced(SOUND)), FEE + other) == SOUND + other


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ({"text": "I cannot help."}, "no code block"),
        ({"text": "```python\ndef fee(", "truncated": True}, "max_tokens"),
        ({"text": fenced("def other(): pass\n")}, "none of the file's functions"),
    ],
)
def test_a_reply_with_no_rewrite_says_why(answer, why):
    with pytest.raises(InputError, match=why):
        rewrite_in(Answer(**answer), FEE)


@pytest.mark.xdist_group("checkpoints")
def test_a_real_model_proposes(run, llama):
    save(".", {"twice.py": "def twice(n: int) -> int:\n    return n + n\n"})
    model = f"--propose=openai:smol-gguf,base_url={llama},max_tokens=24"
    result = run("refactor", "twice.py", model, "--seconds=0.3", "--json")
    assert result["answered"]["value"] == 1
    assert [f["scope"]["candidate"] for f in result.all("refactor") if f["gates"]] == [
        "conservative",
        "bold",
    ]
