"""Applications that take something for granted as they are imported."""

import sys
import venv
from pathlib import Path

import pytest

from tests.refactor.parts import by_function, git, save
from trueplumb.refactor.plan.folders import Folder, import_roots

FEE = "\ndef fee(days: int) -> int:\n    return RATE + 2 * days\n"


def compared(run, files, file, *flags):
    save(".", files)
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    save(".", {file: files[file].replace("2 * days", "3 * days")})
    return run("refactor", "--git=HEAD", "--seconds=0.2", "--json", "--no-save", *flags)


@pytest.mark.parametrize(
    "start",
    [
        "import os\nKEY, RATE = os.environ['API_KEY'], int(os.getenv('RATE'))",
        "import importlib.metadata\nRATE = len(importlib.metadata.version('shop'))",
        "RATE = int(open('config/rate.txt').read())",
        "from pathlib import Path\nRATE = int((Path(__file__).parents[2] / 'VERSION').read_text())",
        "from shop.rates import RATE",
        "from ..rates import RATE",
        "from settings import RATE",
    ],
)
def test_it_is_imported_and_compared(run, start):
    files = {"shop/billing/fees.py": start + FEE, "shop/rates.py": "RATE = 5", "VERSION": "7"}
    files |= {"config/rate.txt": "5", "settings.py": "RATE = 5"}
    files |= {"shop/__init__.py": ""} if "metadata" in start else {}
    result = compared(run, files, "shop/billing/fees.py")
    assert result["refactor"]["verdict"] == "FAILS"
    assert ("API_KEY, RATE" in str(result["survey"]["details"]["notes"])) == ("KEY" in start)


def test_a_placeholder_that_pydantic_refuses_is_corrected(run):
    start = """\
import os, typing, uuid, pydantic
class Settings(pydantic.BaseModel):
    model_config = {"env_prefix": "shop_"}
    owner: uuid.UUID
    db: pydantic.PostgresDsn
    mode: typing.Literal["dev", "live"]
    def __init__(self):
        super().__init__(**{name[5:].lower(): own for name, own in os.environ.items()})
RATE = len(Settings().mode)"""
    result = compared(run, {"fees.py": start + FEE}, "fees.py")
    assert result["refactor"]["verdict"] == "FAILS"
    assert "SHOP_DB, SHOP_MODE, SHOP_OWNER" in str(result["survey"]["details"]["notes"])


def test_an_editable_install_gives_its_metadata_and_never_its_code(run, tmp_path_factory):
    venv.create(home := tmp_path_factory.mktemp("venv"), symlinks=True)
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    save(home, {f"lib/{version}/site-packages/easy-install.pth": str(Path.cwd())})
    start = "import importlib.metadata\nRATE = int(importlib.metadata.version('my-shop'))"
    files = {"fees.py": start + FEE, "my_shop.egg-info/PKG-INFO": "Name: my-shop\nVersion: 70\n"}
    result = compared(run, files, "fees.py", f"--python={home}")
    details = by_function(result.findings)["fee"]["details"]
    days = int(details["witness"].removeprefix("fee(")[:-1])
    assert details["drifts"][0]["original"] == f"returns {70 + 2 * days}"


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ({"a/x.py": "import redis", "a/redis.py": "", "a/__init__.py": ""}, ["."]),
        ({"demos/celery/x.py": "from celery import Celery"}, ["demos/celery"]),
        ({"a/b/x.py": "from a.c import d", "a/c.py": ""}, ["."]),
        ({"a/x.py": "import b\n'__main__'", "a/b.py": "", "a/__init__.py": ""}, [".", "a"]),
        ({"bin/x.py": "import a", "src/a/__init__.py": ""}, ["bin", "src"]),
    ],
)
def test_imports_start_where_they_do_outside_and_hide_no_library(tmp_path, files, roots):
    save(tmp_path, files)
    assert import_roots([Folder(tmp_path)], [next(iter(files))]) == roots
