"""Each option is defined once, and the command, the library and the page all offer it."""

import importlib
import inspect
from pathlib import Path

import numpy as np
import pytest

from trueplumb import TrueplumbError, calibration, registry
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.cli.parser import command_line
from trueplumb.spelling import named, spelled_for
from trueplumb.web.schemas import form_of

# Where a result goes is the command's own business.
OF_THE_COMMAND = {
    "as_json",
    "gate",
    "junit",
    "summary",
    "results",
    "no_save",
    "save_policy",
    "rulings",
    "prometheus",
}
# A page is given no address, device or path of the server's machine, and previews for a dry run.
NOT_ON_THE_PAGE = {"base_url", "device", "cluster", "dry_run"}
PATHS = {
    "identity": {"sidecars"},
    "judge": {"functions", "thresholds"},
    "monitor": {"state"},
    "refactor": {"files", "git", "python", "tests", "no_tests", "inputs", "sandbox"},
}
# The library's `labels` is a column or a file, and its reference is the first argument of `score`.
TAKEN_OTHERWISE = {"stress": {"labels"}, "identity": {"against"}}


@pytest.mark.parametrize("name", registry.PACKAGES)
def test_every_front_end_offers_the_same_options(name):
    command = command_line
    for word in registry.commands(name)[0].name.split():
        command = command.get_command(None, word)
    flags = {own.name for own in command.params} - OF_THE_COMMAND
    defined = registry.options(name).definitions()
    package = importlib.import_module(registry.PACKAGES[name])
    keywords = inspect.signature(getattr(package, "measure", None) or package.score).parameters
    fields = {own["name"] for own in form_of(name)["options"]}
    named_only = {own for own in flags if not defined[own].option.argument}
    lacking = {own for own in named_only if defined[own].name_in("library") not in keywords}
    assert lacking == TAKEN_OTHERWISE.get(name, set())
    lacking = {own for own in flags - NOT_ON_THE_PAGE if defined[own].name_in("page") not in fields}
    assert lacking == PATHS.get(name, set())


@pytest.mark.parametrize(
    ("front_end", "spelled"),
    [
        ("command", ["--max-error", "--strict", "--positive 'not spam'", "--classes a,b"]),
        ("library", ["max_error=", "strict=True", 'positive="not spam"', 'classes=["a", "b"]']),
        (
            "page",
            [
                "`max_error`",
                "`strict`",
                '`positive` set to "not spam"',
                '`classes` set to ["a", "b"]',
            ],
        ),
    ],
)
def test_each_front_end_spells_an_option_its_own_way(front_end, spelled):
    given = [("max_error",), ("strict", True), ("positive", "not spam"), ("classes", ["a", "b"])]
    with spelled_for(front_end):
        assert [named(*own) for own in given] == spelled


def test_an_option_that_a_front_end_lacks_keeps_its_flag():
    with CalibrationOptions.spelled_for("page"):
        assert named("base_url") == "--base-url"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"bins": 2.5}, "bins is 2.5; give a whole number that is at least 1 and at most 1,000."),
        (
            {"alpha": float("nan")},
            "alpha is nan; give a number that is at least 0.0001 and at most 0.25.",
        ),
        ({"scale": "odds"}, 'scale is "odds"; give one of probability, percent, logit.'),
    ],
)
def test_a_wrong_value_is_refused_with_the_right_ones(given, said):
    with pytest.raises(TrueplumbError) as raised:
        calibration.measure([0.9, 0.2], [1, 0], **given)
    assert str(raised.value) == said


def test_values_are_taken_as_programs_hold_them():
    options = CalibrationOptions(file=Path("a.csv"), by="lang", seed=np.int64(3), tolerance=None)
    assert (options.file, options.by, options.seed) == ("a.csv", ("lang",), 3)
    assert options.given("derive") == {}


@pytest.mark.parametrize("flag", ["--junit", "--summary", "--policy", "--cost-matrix"])
def test_an_unset_variable_in_place_of_a_file_is_refused(run, write, flag):
    assert run("calibration", write("p.csv", "p,y\n0.9,1\n0.2,0\n"), flag, "").code == 2


def test_a_label_may_be_any_scalar():
    given = (np.int64(1), True, 2.5)
    assert [CalibrationOptions(positive=own).positive for own in given] == ["1", "True", "2.5"]


@pytest.mark.parametrize("name", registry.PACKAGES)
def test_the_dry_run_of_a_demo_rules_on_nothing_and_saves_nothing(run, tmp_path, name):
    assert (run("demo", name, "--dry-run", "--gate").code, list(tmp_path.iterdir())) == (0, [])
