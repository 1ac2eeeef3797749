import shutil
import subprocess

import pytest

from tests.real_parts import lacking
from tests.report.test_reports import HOSTILE
from tests.stress import reader
from trueplumb.cli import main

MARKUP = r"\input{absent.tex} 100% #1 ~^_ ünï 中 " + " ".join(HOSTILE[:2])
pytestmark = pytest.mark.xdist_group("stress report")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, quoted = tmp_path_factory.mktemp("report"), MARKUP.replace('"', '""')
    rows = (line.split(",") for line in reader.texts(45).splitlines()[1:])
    content = "text,label\n" + "".join(f'"{text} {quoted}",{label}\n' for text, label in rows)
    (folder / "a&b_.csv").write_text(content, "utf-8")
    models = [f"--model=python:tests.stress.reader:{name}" for name in ("literal", "caseless")]
    with pytest.raises(SystemExit) as stop:
        main(["stress", str(folder / "a&b_.csv"), *models, f"--results={folder / 'results'}"])
    assert not stop.value.code
    return next(folder.glob("results/2*"))


def test_the_report_opens_with_what_broke_worst_first(bundle):
    page = (bundle / "report.md").read_text("utf-8")
    opening = page[: page.index("At a glance")]
    assert opening.index("Case and spacing") < opening.index("Look-alike letters")
    assert "Option order" not in opening


def test_the_dashboard_is_inert_and_overlays_the_models(bundle, browser):
    page, fetched = browser.new_page(viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((bundle / "report.html").as_uri())
    assert (fetched, page.title()) == ([page.url], "Stress of a&b_.csv")
    assert page.locator("script, img").count() == 0
    assert HOSTILE[0] in page.inner_text("body")
    for link in page.locator("a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    plot = page.locator("svg").first.text_content()
    assert "literal" in plot
    assert "caseless" in plot
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_latex_compiles_and_users_text_stays_text(bundle, tmp_path):
    if not all(map(shutil.which, ("pdflatex", "pdftotext"))):
        lacking("pdflatex or pdftotext is not on the PATH")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", bundle / "report.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL, check=False
    )
    assert done.returncode == 0, done.stdout[-1_500:]
    text = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=tmp_path, text=True)
    assert r"\input{absent.tex} 100% #1 ~^_ ünï U+4E2D" in " ".join(text.split())
    assert "Checks: label" in text
