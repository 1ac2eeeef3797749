"""Compile each text once in a run, however many interpreters and versions import it."""

import _imp
import contextlib
import hashlib
import marshal
import warnings
from importlib.machinery import SourceFileLoader
from io import FileIO
from os import getpid, rename  # The real ones, whatever a test may patch.
from types import CodeType
from typing import Any


def share_through(folder: str) -> None:
    """Look in a folder for whatever this process would compile, and add to that if it may."""
    own: dict[str, bytes] = {}

    def to_code(_: object, source: Any, path: Any, *__: Any, **___: Any) -> CodeType:
        if not isinstance(source, (str, bytes)):  # A library's loader may pass a syntax tree.
            return compile(source, path, "exec", dont_inherit=True)
        content = source.encode(errors="surrogatepass") if isinstance(source, str) else source
        kept = f"{folder}/{hashlib.sha256(content).hexdigest()}"
        with contextlib.suppress(OSError, EOFError, ValueError):
            code: CodeType = marshal.loads(own.get(kept) or _read(kept))  # noqa: S302 - the sandbox
            _imp._fix_co_filename(code, str(path))  # type: ignore[attr-defined]
            return code
        # Only the first to compile it would be warned.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(source, path, "exec", dont_inherit=True)
        own[kept] = marshal.dumps(code)
        with contextlib.suppress(OSError), FileIO(f"{kept}.{getpid()}", "x") as file:
            file.write(own[kept])
            rename(file.name, kept)  # noqa: PTH104
            del own[kept]
        return code

    SourceFileLoader.source_to_code = to_code  # type: ignore[method-assign, assignment]


def _read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()
