"""What a probe may name, besides the program. A file of pins starts with a copy."""

# ruff: noqa: F401
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from uuid import UUID

from .libraries import frames
from .libraries.databases import database, database_file
from .libraries.fakes import Fake, awaited, callback, does, having, raises, returns, subclass
from .libraries.streams import open_file
