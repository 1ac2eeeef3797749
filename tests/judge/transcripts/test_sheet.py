from trueplumb.judge.transcripts.conversation import Conversation, Message
from trueplumb.judge.transcripts.sheet import FULLEST_CELL, texts_to_label

POLICY = "\n".join(f"Rule {n} of the airline." for n in range(500))


def conversation(**turns):
    messages = [Message(role=role, content=text) for role, text in turns.items()]
    return Conversation(id="c", model="m", messages=messages)


def test_a_shared_prompt_is_left_out_and_what_was_retrieved_is_kept():
    some = [conversation(system=f"{POLICY}\nBalance: {n}", assistant="It is 7.") for n in range(3)]
    assert texts_to_label(some)[2] == (
        f"System: [{len(POLICY) + 1:,} characters that most conversations share]\nBalance: 2\n\n"
        "Assistant: It is 7."
    )


def test_a_short_prompt_stays_and_a_long_result_gives_way_to_the_reply():
    own = conversation(system="Be brief.", tool="x" * 90_000, assistant="Done.")
    text, _ = texts_to_label([own, own])
    assert len(text) < FULLEST_CELL
    assert text.startswith("System: Be brief.")
    assert text.endswith("x [and 87,000 more characters]\n\nAssistant: Done.")
