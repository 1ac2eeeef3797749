"""How models are named."""

import pytest

ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--model", "opnai:x"], "Did you mean openai?"),
        (["--model", "ollama:x"], "--base-url"),
        (["--model", "openai"], "openai:MODEL"),
        (["--model", "openai:x,red=text"], "has no option"),
        (["--model", "openai:x,read=tea"], "logprobs or text"),
        (["--model", "mock", "--model", "mock"], "named twice"),
        (["--device", "cuda"], "applies to none"),
        (["--model", "openai:x", "--base-url", "localhost:8080"], "not a web address"),
        (["--model", "mock", "--max-cost-usd", "nan"], "such as 2.50"),
    ],
)
def test_a_wrong_name_or_option_is_wrong_usage(measure_file, flags, said):
    result = measure_file(ROWS, *flags)
    assert result.code == 2
    assert said in result.err
