import json

from playwright.sync_api import expect

from tests.judge.learned.test_learning import chats
from tests.web.parts import drop
from tests.web.test_choices import attach, field, findings_of_a_run, more_options, settled


def test_a_judge_is_taught_downloaded_and_used_again(site, tab):
    page = tab(f"{site.url}/#/start/judge")
    drop(page, "old.jsonl", "\n".join(map(json.dumps, chats(30))))
    more_options(page)
    field(page, "Teach a judge with the labels").check()
    findings_of_a_run(site, settled(page))
    expect(page.locator("main")).to_contain_text("The judge learned label from 30 labels")
    learned = site.http.get(f"/api/runs/{site.runs()[-1]['run']}/files/learned.json").text
    page = tab(f"{site.url}/#/start/judge")
    drop(page, "new.jsonl", "\n".join(map(json.dumps, chats(30, 100))))
    more_options(page)
    attach(page, "A learned judge", "learned.json", learned)
    counts = findings_of_a_run(site, settled(page))[0]["details"]["counts"]
    assert (counts["FAIL"], counts["PASS"]) == (10, 20)
