"""The files that are never copied into a run, since that may be shared."""

import re

_NAMED = re.compile(
    r"""(^|/)(
        [^/.]*(secret|credential|passw(or)?d|(?<![a-z])token(?![a-z])|api.?key|service.?account)[^/.]*
            (\.(json|ya?ml|toml|ini|cfg|conf|txt|properties|xml|csv|pickle|bak|local|prod\w*))*
        | id_(rsa|dsa|ecdsa|ed25519)\w* | netrc | pgpass | kubeconfig
        | ([^/]*\.)?env(\.(?!py$|html$|js$)[^/]*)?
        | [^/]*(\.local|local.?settings)\.(?!py$)\w+
        | [^/]*\.(p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|secrets?)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_AMONG_TESTS = re.compile(r"(^|/)(tests?|testing)/")
# What a build leaves in a package.
_BUILT = re.compile(
    r"(\b_*version_*(\.py|\.txt)?|_pb2\w*\.py|\.so(\.\d+)*|\.dylib|\.mo)$", re.IGNORECASE
)
_GENERATED = re.compile(rb"(?im)^\W*.*\b(auto.?)?generated\b")
_OF_SETTINGS = re.compile(r"(local|secret|credential|settings|config|keys?)[^/]*$", re.IGNORECASE)


def is_secret(file: str, content: bytes = b"") -> bool:
    """Say whether a file that is no code may hold keys or a user's data, by its name or content."""
    if file.endswith(".py"):
        return False
    is_database = content.startswith(b"SQLite format") and not _AMONG_TESTS.search(file)
    return bool(_NAMED.search(file) or is_database or b"PRIVATE KEY-----" in content)


def is_built(file: str, content: bytes) -> bool:
    """Say whether a file that git ignores was made by a build, and so is part of the program."""
    is_module = file.endswith(".py") and not _OF_SETTINGS.search(file)
    return bool(_BUILT.search(file) or (is_module and _GENERATED.search(content[:400])))
