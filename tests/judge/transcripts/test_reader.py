import json
from pathlib import Path

import polars as pl
import pytest

from tests.judge.parts import chat, rude
from trueplumb.errors import InputError
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.reader import combined, read_transcripts

SAID = [
    [("user", "Hi, “you”"), ("assistant", "Hello\nthere")],
    [("user", "Bye"), ("assistant", "007")],
]
LISTS = [[{"role": role, "content": text} for role, text in own] for own in SAID]
RECORDS = [{"id": at, "messages": own} for at, own in enumerate(LISTS)]
SHAREGPT = [
    {
        "conversations": [
            {"from": {"user": "human", "assistant": "gpt"}[r], "value": t} for r, t in own
        ]
    }
    for own in SAID
]
TURNS = pl.DataFrame(
    [
        {
            "Conversation ID": at,
            "Turn": n,
            "Speaker": {"user": "Customer", "assistant": "Agent"}[r],
            "Text": t,
        }
        for n in (10, 9)
        for at, own in enumerate(SAID)
        for r, t in [own[n - 9]]
    ]
)


def said(path, **how):
    found = combined([read_transcripts(path, JudgeOptions(**how))])
    return [[(m.role, m.content) for m in own.messages] for own in found.conversations]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("records.jsonl", RECORDS),
        ("lists.jsonl", LISTS),
        ("lists.json", json.dumps(LISTS, indent=1)),
        ("wrapped.json", json.dumps({"version": 2, "conversations": RECORDS}, indent=1)),
        ("by-id.json", json.dumps(dict(enumerate(LISTS)))),
        ("sharegpt.json", json.dumps(SHAREGPT, ensure_ascii=False).encode("utf-16")),
        ("turns.csv", TURNS.write_csv(separator=";")),
        ("turns.jsonl", TURNS.write_ndjson()),
        (
            "pairs.csv",
            pl.DataFrame([{"prompt": a[1], "response": b[1]} for a, b in SAID]).write_csv(),
        ),
        (
            "cells.csv",
            pl.DataFrame(
                {"id": [1, 2], "messages": [json.dumps(LISTS[0]), str(LISTS[1])]}
            ).write_csv(),
        ),
    ],
)
def test_every_layout_gives_the_same_turns(write, name, content):
    assert said(write(name, content)) == SAID


def test_parquet_workbooks_and_folders(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "a.parquet")
    TURNS.write_excel(tmp_path / "b.xlsx")
    (tmp_path / "each").mkdir()
    for at, own in enumerate(LISTS):
        (tmp_path / "each" / f"{at}.json").write_text(json.dumps(own))
    assert [said(tmp_path / name) for name in ("a.parquet", "b.xlsx", "each")] == [SAID] * 3


def test_parts_tools_and_bubbles_are_kept_or_declared(write):
    messages = [
        {
            "role": "user",
            "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}],
        },
        {"role": "assistant", "content": None, "tool_calls": [{"name": "find"}]},
        {"role": "tool", "content": "found"},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Here"}],
        },
        {"role": "assistant", "content": "it is"},
    ]
    file = write("a.jsonl", [{"system": "Be kind", "messages": messages}])
    assert said(file) == [
        [
            ("system", "Be kind"),
            ("user", "Look\n[image_url]"),
            ("assistant", "[Tool call] find"),
            ("tool", "found"),
            ("assistant", "Here\n\nit is"),
        ]
    ]
    assert len(read_transcripts(file, JudgeOptions()).notes) == 4


def test_speakers_with_names(write):
    file = write("a.csv", "chat_id,speaker,text\n1,Buyer,Hi\n1,Helpy,Hello\n")
    with pytest.raises(
        InputError, match=r'line 2: the speaker of message 1 is "Buyer".*--assistant'
    ):
        said(file)
    assert said(file, assistant="helpy") == [[("user", "Hi"), ("assistant", "Hello")]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text,label\nHi,a\n", "holds no conversations"),
        ("role,content\nuser,Hi\nassistant,Hello\n", "which conversation a turn belongs to"),
        ("id,role,content\n1,user,Hi\n2,assistant,Hello\n", "has its own id"),
        ("chat_id,role,content\n1,user,Hi\n,assistant,Hello\n", "line 3: its chat_id is empty"),
        ("id,role,text,model\n1,user,Hi,-\n1,bot,Hello,m\n", 'under "-" only one speaker'),
        ("id,role,text,time\n1,user,A,1/2/2026\n1,bot,B,2/1/2026\n", "day or the month comes"),
        ("id,prompt,response\nTotal,,\n", "line 2: none of its messages has any text"),
        ('[\n{"messages": []},\n{"messages": }]', "line 3: it is not valid JSON"),
    ],
)
def test_what_cannot_be_judged_is_refused(write, content, words):
    with pytest.raises(InputError, match=words):
        said(write("a.txt", content))


def test_a_broken_conversation_could_have_any_verdict(judge):
    lines = "".join(json.dumps(record) + "\n" for record in rude([0] * 98, rude="pass"))
    content = lines + '{"id": "cut", "mess\n' + json.dumps(chat("silent", "Hello?"))
    result = judge(content, "--no-save", command="validate")
    assert result["check"]["details"]["range"] == [0, 0.02]
    assert result["jury"]["verdict"] == "INCONCLUSIVE"
    assert judge(lines, "--no-save", command="validate")["jury"]["verdict"] == "HOLDS"
    assert "line 99: it is not valid JSON" in judge(content, "--strict").err


def test_times_order_a_table_and_a_reply_beside_its_request_is_read(write):
    table = "id,timestamp,role,text\n1,2026-01-02T10:01,bot,Hi\n1,2026-01-02T10:00,user,Hello\n"
    log = [{"messages": [{"role": "user", "content": "Hello"}], "response": "Hi"}]
    for file in (write("t.csv", table), write("log.jsonl", log)):
        (found,) = read_transcripts(Path(file), JudgeOptions()).conversations
        assert [message.content for message in found.messages] == ["Hello", "Hi"]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("01/02/2026 00:01", "31/01/2026 23:59"),
        ("2/1/26 12:01 AM", "1/31/26 11:59 PM"),
        ("02.01.2026 10:00:01", "02.01.2026 9:59:00"),
        ("2026/02/01 00:01", "2026/01/02 23:59"),
        ("1 Feb 2026 00:01", "31 Jan 2026 23:59"),
        ("2026-01-02 10:00:01 UTC", "2026-01-02 09:59:00 UTC"),
        ('"Fri, 02 Jan 2026 10:00:01 GMT"', '"Fri, 02 Jan 2026 10:59:00 +0100"'),
        ("10", "0"),
    ],
)
def test_times_as_spreadsheets_write_them_set_the_order(write, later, earlier):
    file = write("t.csv", f"id,time,role,text\n1,{later},bot,Hi\n1,{earlier},user,Hello\n")
    assert said(file) == [[("user", "Hello"), ("assistant", "Hi")]]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("id,role,text,time\n1,user,A,noon\n1,bot,B,dusk\n", "own order stands"),
        ("id,role,text,turn\n1,user,A,2\n1,bot,B,\n", "own order stands"),
        ("id,role,text,model\n1,user,A,\n1,bot,B,m\n1,user,C,\n1,bot,D,n\n", "several models"),
    ],
)
def test_what_is_assumed_of_a_table_is_said(write, table, words):
    (note,) = read_transcripts(write("t.csv", table), JudgeOptions()).notes
    assert (words in note, "line 2" in note) == (True, True)


def test_a_conversation_is_known_under_other_line_ends(write):
    file = write("a.jsonl", [chat(1, "Hi", "A\nB"), chat(2, "Hi", "A\r\nB"), chat(3, "Hi", "AB")])
    assert len({own.digest for own in read_transcripts(file, JudgeOptions()).conversations}) == 2
