"""What the refactor tests share."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from hypothesis import strategies as st

FROZEN = Path(__file__).parent / "frozen" / "format-1"
FEE = """\
def fee(days: int) -> int:
    if days <= 0:
        return 0
    return 5 + 2 * days
"""
SOUND = """\
def fee(days: int) -> int:
    return 2 * days + 5 if days > 0 else 0
"""
DRIFTING = SOUND.replace(" > ", " >= ")


def save(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())


@st.composite
def mangled(draw, contents):
    content = draw(contents)
    at = draw(st.integers(0, len(content)))
    return content[:at] + draw(st.binary(max_size=4)) + content[at + draw(st.integers(0, 9)) :]


def bundle_of():
    return max(Path("results").glob("2*")).absolute()


def by_function(findings):
    """Return each function's verdict, from findings as JSON."""
    own = (f for f in findings if f["id"] == "refactor" and "function" in f["scope"])
    return {f["scope"]["function"]: f for f in own}


def git(*args, cwd="."):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false"]
    subprocess.run(["git", *who, *map(str, args)], cwd=cwd, check=True, capture_output=True)


def pytest_code(file, cwd, **environment):
    """Run a file of tests where trueplumb cannot be imported, and return pytest's exit code."""
    start = "import sys, pytest; sys.modules['trueplumb'] = None; sys.exit(pytest.main())"
    done = subprocess.run(
        [sys.executable, "-c", start, "-q", "-p", "no:cacheprovider", "-c", os.devnull, str(file)],
        cwd=cwd,
        env=os.environ | environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    print(done.stdout[-3000:], done.stderr)
    return done.returncode
