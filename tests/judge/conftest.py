import pytest

from tests.judge.parts import JUDGE, RUDE


@pytest.fixture
def judge(run, write):
    """Save conversations and a check, and judge them by their marks."""

    def judge(conversations, *flags, check=RUDE, command="run", model=JUDGE):
        files = write("chats.jsonl", conversations), "--checks", write("rude.yaml", check)
        return run("judge", command, *files, model, "--json", *flags)

    return judge
