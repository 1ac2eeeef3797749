"""Small pairs whose change lies where a plain call does not show it, with sound ones like them.

Run `python -m benchmarks.refactor.pairs [NAME ...]`. In a pair, «a|b» is `a` in the original and
`b` in the rewrite. A model wrote the pairs, and they are model-labelled.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from benchmarks.tables import conclude, header, row
from trueplumb import refactor
from trueplumb.report.report import Report

SECONDS = 1.5
FEE = "def fee(n: int):\n    return «5 + 2 * n if n > 0 else 0|0 if n <= 0 else 2 * n + 5»\n"

DRIFTING = {
    "utc_stamp": """
        from datetime import datetime
        def stamp(n: int): return n + 1, datetime.«utcnow|now»().isoformat()
    """,
    "milliseconds": """
        import time
        def stamp(n: int): return {"n": n + 1, "at": int(time.time()«| * 1000»)}
    """,
    "weekend": """
        from datetime import date
        def rate(n: int): return n * 2 if date.today().weekday() «>=|>» 5 else n + 1
    """,
    "leap_day": """
        from datetime import date
        def renewal(n: int):
            today = date.today()
            return n + 1, today«.replace(day=1)|».replace(year=today.year + 1).strftime("%Y-%m")
    """,
    "iso_year": """
        from datetime import date
        def invoice(n: int): return f"{date.today():«%Y|%G»}-{n + 1}"
    """,
    "december": """
        from datetime import date
        def next_month(n: int): return n + 1, date.today().month« % 12|» + 1
    """,
    "summer_time": """
        import time
        from datetime import datetime, timedelta
        def due(n: int):
            return n + 1, «(datetime.now() + timedelta(1)).timestamp()|time.time() + 86400»
    """,
    "clock_by_another_name": """
        from time import strftime as written
        def invoice(n: int): return written("«%Y|%G»"), n + 1
    """,
    "leap_day_object": """
        from datetime import date
        class Plan:
            def __init__(self, n: int):
                day = date.today()
                self.n, self.year = n + 1, day«|.replace(year=day.year + 1)».year« + 1|»
    """,
    "year_at_import": """
        from datetime import date
        _YEAR = f"{date.today():«%Y|%G»}"
        def invoice(n: int): return _YEAR, n + 1
    """,
    "encoding_dropped": """
        def save(text: str):
            with open("note", "w"«, encoding="utf-8"|») as file: file.write(text)
            return len(text) + 1
    """,
    "encoding_by_place": """
        from pathlib import Path
        def save(text: str): return Path("note").write_text(text«, "utf-8"|») + 1
    """,
    "newline_dropped": """
        def save(text: str):
            with open("note", "w"«, newline=""|») as file: file.write(text)
            return len(text) + 1
    """,
    "lost_alias": "«from json import loads as parse|»\n" + FEE,
    "other_alias": "from json import «loads|load» as parse\n" + FEE,
    "lost_version": "«__version__ = '1'|»\n" + FEE,
    "import_for_effect": "«import pytest  # noqa: F401|»\n" + FEE,
    "slots_added": """
        class Cart:
            «|__slots__ = ("n",)»
            def __init__(self, n: int): self.n = n
            def total(self): return self.n * 2 + 1
    """,
    "expiry": """
        import time
        class Lease:
            def __init__(self): self._until = time.monotonic() + 60
            def is_held(self): return time.monotonic() «<|<=» self._until
    """,
    "duration": """
        import time
        def timed(n: int):
            start = time.perf_counter()
            total = n * 2 + 1
            return total, (time.perf_counter() - start)«| * 2»
    """,
    "token_length": """
        import secrets
        def login(user: str): return {"user": user.lower(), "token": secrets.token_hex(«8|4»)}
    """,
    "uuid_form": """
        import uuid
        def order(n: int): return {"n": n + 1, "id": «str(uuid.uuid4())|uuid.uuid4().hex»}
    """,
    "dice": """
        import random
        def roll(n: int): return n + 1, n * 2, n - 3, random.randint(1, «6|7»)
    """,
    "sampling": """
        import random
        def keep(n: int): return n + 1, n * 2, n - 3, random.random() < «0.1|0.11»
    """,
    "set_order": """
        def tags(words: list[str]): return len(words) + 1, «sorted|list»(set(words))
    """,
    "masked_contents": """
        def tags(word: str): return len(word) + 1, list({word, "new", «"sale"|"sold"»})
    """,
    "printed_address": """
        def show(n: int): print(n + 1, f"fault at 0x{«n|n + 1»:x}")
    """,
    "url": """
        from urllib.request import urlopen
        def ping(n: int):
            try: urlopen(f"http://127.0.0.1:9/«v1|v2»/{n}")
            except OSError: pass
            return n + 1
    """,
    "payload": """
        import requests
        def sell(cents: int, count: int):
            total = cents * count
            try: requests.post("http://127.0.0.1:9/sales", json={"total": «total|cents»})
            except requests.RequestException: pass
            return total
    """,
    "response": """
        import json
        from urllib.request import urlopen
        def convert(cents: int):
            try: rate = json.load(urlopen("http://127.0.0.1:9/rate"))
            except OSError: rate = 1
            return cents «*|//» rate + 5
    """,
    "mail_body": """
        import smtplib
        def mail(n: int):
            body = f"You owe {«n|-n»}"
            try:
                server = smtplib.SMTP("127.0.0.1", 9)
                server.sendmail("a@example.com", "b@example.com", body)
            except OSError: pass
            return n * 2 + 1
    """,
    "raw_socket": """
        import socket
        def count(n: int):
            line = f"hits:{n}«|0»".encode()
            try: socket.socket(type=socket.SOCK_DGRAM).sendto(line, ("127.0.0.1", 9))
            except OSError: pass
            return n * 2 + 1
    """,
    "narrower_handler": """
        from urllib.request import urlopen
        from urllib.error import URLError
        def ping(n: int):
            try: urlopen("http://127.0.0.1:9/")
            except «OSError|URLError»: pass
            return n + 1
    """,
    "command": """
        import subprocess
        def greet(n: int):
            try: subprocess.run(["echo", «"-n"|"-e"», str(n)])
            except OSError: pass
            return n + 1
    """,
    "command_checked": """
        import subprocess
        def greet(n: int):
            try: subprocess.run(["echo", str(n)]«, check=True|»)
            except OSError: pass
            return n + 1
    """,
    "settings_file": """
        import os
        def price(n: int):
            if os.path.exists("«sale|sales».flag"): return n - 1
            return n * 2 + 1
    """,
    "settings_at_import": """
        def _rate():
            try: return int(open("«rate|rates».txt").read())
            except OSError: return 2
        _RATE = _rate()
        def price(n: int): return n * _RATE + 1
    """,
    "home_file": """
        from pathlib import Path
        def remember(n: int):
            (Path.home() / ".last").write_text(str(«n|-n»))
            return n * 2 + 1
    """,
    "temporary_file": """
        import os, tempfile
        def spool(n: int):
            with open(os.path.join(tempfile.gettempdir(), "spool"), "w") as f: f.write(str(«n|-n»))
            return n * 2 + 1
    """,
    "file_mode": """
        import os
        def save(n: int):
            with open("key", "w") as f: f.write(str(n + 1))
            os.chmod("key", «0o600|0o644»)
    """,
    "database": """
        import sqlite3
        def owed(n: int):
            query = "select «sum|max»(cents) from bills"
            try: return sqlite3.connect("shop.db").execute(query).fetchone()[0]
            except sqlite3.Error: return n * 2 + 1
    """,
    "swallowed": """
        import json
        def parse(n: int):
            try: return json.loads("{" + str(n))[«"a"|"b"»]
            except ValueError: return n * 2 + 1
    """,
    "standard_input": """
        import sys
        def count(n: int): return n * 2 + len(sys.stdin.read().«split|splitlines»())
    """,
    "variable_at_import": """
        import os
        _RATE = int(os.getenv("«RATE|SHOP_RATE»", "2"))
        def price(n: int): return n * _RATE + 1
    """,
    "variable_by_prefix": """
        import os
        def setting(name: str): return os.environ.get("«APP|SHOP»_" + name.upper(), name + "!")
    """,
    "sets_variable": """
        import os
        def choose(n: int):
            os.environ["MODE"] = "«fast|slow»"
            return n * 2 + 1
    """,
    "timer": """
        import threading
        def later(n: int):
            timer = threading.Timer(9, print, [«n|-n»])
            timer.daemon = True
            timer.start()
            return n * 2 + 1
    """,
    "async_sleep": """
        import asyncio
        async def poll(n: int):
            await asyncio.sleep(«0.001|0.002»)
            return n * 2 + 1
    """,
    "async_generator": """
        async def count(n: int):
            yield «n|-n»
    """,
    "logger": """
        import logging
        def pay(n: int):
            logging.getLogger("«audit|app»").warning("paid %s", n + 1)
    """,
    "log_fields": """
        import logging
        def pay(n: int):
            logging.warning("paid %s", n + 1, extra={"cents": «n|-n»})
    """,
    "route_method": """
        from flask import Flask
        app = Flask(__name__)
        @app.«route|get»("/fee/<int:n>"«, methods=["GET", "POST"]|»)
        def fee(n: int): return {"cents": n * 2 + 1}
    """,
    "route_constant": """
        from flask import Blueprint
        views = Blueprint("views", __name__)
        _PATH = "/«fee|fees»"
        @views.get(_PATH)
        def fee(): return {"cents": 2 * 3 + 1, "kind": "flat"}
    """,
    "guard_dropped": """
        import functools
        _locked = False
        def _guarded(function):
            @functools.wraps(function)
            def wrapper(n: int): return function(n)
            wrapper.needs_login = True
            return wrapper
        «@_guarded|»
        def fee(n: int): return n * 2 + 1
    """,
    "registered_name": """
        _HANDLERS = {}
        def _on(name): return lambda function: _HANDLERS.setdefault(name, function)
        @_on("«paid|payed»")
        def thank(n: int): return n * 2 + 1
    """,
    "new_hook": "import atexit\n«|@atexit.register»\n«|def _bye(): print('bye')»\n" + FEE,
    "fall_through": """
        def colour(n: int):
            if n < 0: return "red"
            if «hash((n, 1)) != 5|n >= 0»: return "green"
    """,
    "model_field": """
        from pydantic import BaseModel, Field
        class User(BaseModel):
            name: str = Field(«|alias=None, title="Login"»)
            def shout(self): return self.name.upper() + "!"
    """,
    "keyword": """
        def page(items: list[int], «size|count»: int = 3): return items[:«size|count»]
    """,
    "keywords_swapped": """
        def less(«a|b»: int, «b|a»: int): return «a - b|b - a»
    """,
    "positional_only": "def fee(n: int«|, /»): return n * 2 + 1",
    "keyword_only": "def fee(n: int, «|*, »rate: int = 2): return n * rate + 1",
    "method_keyword": """
        class Till:
            def __init__(self): self.total = 0
            def add(self, «cents|amount»: int): self.total += «cents|amount» + 1
    """,
    "constructor_keyword": """
        class Till:
            def __init__(self, «cents|amount»: int): self.total = «cents|amount» + 1
    """,
    "far_default": "def first(text: str, most: int = «5000|9000»): return text[:most] + '.'",
    "lost_options": "def fee(n: int«, **options|»): return n * 2 + 1",
    "other_option": """
        def fee(n: int, **options):
            merged = dict(options)
            return n * 2 + merged.get("«extra|more»", 1)
    """,
    "lost_function": """
        def «calc|_calc»(n: int): return n * 2
        def fee(n: int): return «calc|_calc»(n) + 1
    """,
    "lost_constant": "«RATE|_RATE» = 2\ndef fee(n: int): return n * «RATE|_RATE» + 1",
    "lost_from_all": "__all__ = ['fee'«, 'RATE'|»]\nRATE = 2\n" + FEE,
    "public_constant": "NAMES = ['a', «'b'|'c'»]\ndef fee(n: int): return n * len(NAMES) + 1",
    "far_constant": "_MOST = «5000|9000»\ndef first(items: list[int]): return items[:_MOST] + [1]",
    "far_number": "def first(text: str): return text.upper()[:«5000|9000»] + '.'",
    "far_item": """
        def evens(n: int):
            for at in range(«1000|999»): yield n + 2 * at
    """,
    "app_setting": """
        import argparse
        _parser = argparse.ArgumentParser()
        _parser.set_defaults(mode="«fast|slow»")
        def fee(n: int): return n * 2 + len(_parser.prefix_chars)
    """,
    "class_table": """
        class Plan:
            TIERS = ["free", «"pro"|"team"»]
            def cost(self, n: int): return n * len(self.TIERS) + 1
    """,
    "exception_code": """
        def find(prices: dict[str, int], sku: str):
            if sku not in prices: raise LookupError(«404|500», sku)
            return prices[sku]
    """,
    "exception_word": """
        def find(n: int):
            if n < 0: raise ValueError("«NOT_FOUND|GONE»")
            return n + 1
    """,
    "exception_key": """
        def find(prices: dict[str, int], sku: str):
            if sku not in prices: raise KeyError(«sku|sku.upper()»)
            return prices[sku]
    """,
    "exception_yielded": """
        def count(n: int):
            yield n + 1
            raise ValueError("too far", «n|n + 1»)
    """,
    "library_status": """
        from urllib.error import HTTPError
        def find(n: int):
            if n < 0: raise HTTPError("u", «404|410», "gone away", None, None)
            return n + 1
    """,
    "library_object": """
        from xml.etree.ElementTree import Element
        def tag(n: int): return n * 2 + 1, Element("item", «price|cost»=str(n))
    """,
    "message_object": """
        from email.message import Message
        def mail(n: int):
            message = Message()
            message["«To|Cc»"] = "a@example.com"
            return n * 2 + 1, message
    """,
    "digest_object": """
        import hashlib
        def digest(n: int): return n * 2 + 1, n - 1, hashlib.sha256(str(«n|-n»).encode())
    """,
    "array_type": """
        import numpy as np
        def cells(n: int): return np.array([n % 7, 1], dtype=np.«int64|int8»)
    """,
    "private_state": """
        class Meter:
            def __init__(self, name: str, rate: int): self.name, self._rate = name, rate
            def cost(self, units: int): return units * self._rate
        def meter(n: int): return Meter(str(n * 2 + 1), «n|-n»)
    """,
    "optional_connection": """
        import sqlite3
        def _total(n, db):
            if db: db.commit()
            return n * 2 + 1
        def fee(n: int, db: sqlite3.Connection | None = None): return _total(n, «db|None»)
    """,
    "exit_hook": """
        import atexit
        def setup(n: int):
            atexit.register(print, «n|-n»)
            return n * 2 + 1
    """,
    "rounding_mode": """
        import decimal
        def setup(n: int):
            decimal.getcontext().rounding = decimal.«ROUND_UP|ROUND_DOWN»
            return n * 2 + 1
    """,
    "other_module": {
        "s/__init__.py": "",
        "s/store.py": "LOG = []\ndef read(): return list(LOG)",
        "s/api.py": """
            from . import store
            def pay(n: int):
                store.LOG.append(«n|-n»)
                return n * 2 + 1
        """,
    },
    "class_list": """
        class Stats:
            seen = []
        def pay(n: int):
            Stats.seen.append(«n|-n»)
            return n * 2 + 1
    """,
    "queued_job": """
        import queue
        JOBS = queue.Queue()
        def pay(n: int):
            JOBS.put(«n|-n»)
            return n * 2 + 1
    """,
    "inserted_row": """
        import sqlite3
        DB = sqlite3.connect(":memory:")
        DB.execute("create table t(a)")
        def pay(n: int):
            DB.execute("insert into t values (?)", [str(«n|-n»)])
            return n * 2 + 1
    """,
    "lock_dropped": """
        import threading
        _lock = threading.Lock()
        def fee(n: int):
            «with _lock: return n * 2 + 1|return n * 2 + 1»
    """,
    "command_line": """
        import sys
        def name(n: int): return n * 2 + 1, sys.argv[«1|2»:]
    """,
    "option_type": """
        import argparse
        def main(n: int):
            p = argparse.ArgumentParser()
            p.add_argument("--count", type=«int|float», default=3)
            return p.parse_args().count + n * 2
    """,
    "async_timeout": """
        import asyncio
        async def _w(n): return n * 2 + 1
        async def f(n: int): return await asyncio.wait_for(_w(n), «5|3»)
    """,
    "stored_callback": """
        def f(n: int, hooks: list[int]):
            hooks.append(__import__("functools").partial(print, «n|-n»))
            return n * 2 + 1
    """,
    "enum_value": """
        import enum
        class Color(enum.Enum):
            RED = «1|3»
            BLUE = 2
        def f(n: int): return Color.RED if n > 0 else Color.BLUE
    """,
    "lost_method": """
        import sqlite3
        class P:
            def f(self, n: int): return n * 2 + 1
            «def save(self, db: sqlite3.Connection): ...|»
    """,
    "plugin_dropped": {
        "s/__init__.py": "",
        "s/reg.py": "ALL = []",
        "s/plug.py": "from .reg import ALL\nALL.append(1)",
        "s/api.py": "«from . import plug|»\ndef f(n: int): return «n * 2 + 1|1 + 2 * n»",
    },
    "import_order": """
        _A = [1]
        «_A.append(2)|_B = list(_A)»
        «_B = list(_A)|_A.append(2)»
        def g(n: int): return _B + [n]
        def f(n: int): return «n * 2 + 1|1 + 2 * n»
    """,
    "folder_pattern": """
        import glob
        def f(n: int): return n * 2 + 1, n - 1, sorted(glob.glob("*.«csv|tsv»"))
    """,
    "unverified": """
        import requests
        def f(n: int):
            try: requests.post("https://127.0.0.1:9/x", json=n«|, verify=False»)
            except OSError: pass
            return n * 2 + 1
    """,
    "private_view": """
        from flask import Flask
        app = Flask(__name__)
        @app.get("/a")
        def _a(): return {"n": «1|2»}
        @app.get("/b/<int:n>")
        def b(n: int): return {"n": «n * 2 + 1|1 + 2 * n»}
    """,
    "named_zone": """
        from datetime import datetime
        from zoneinfo import ZoneInfo
        def f(n: int): return n + 1, datetime(2024, 1, 1, tzinfo=ZoneInfo("«UTC|Etc/GMT»"))
    """,
    "weak_random": """
        import random, secrets
        def f(n: int): return n * 2 + 1, n - 1, «secrets|random».choice("abcdefgh")
    """,
    "table_cell": """
        import pandas as pd
        def f(n: int): return n * 2 + 1, pd.DataFrame({"a": [n % 5 + «1e-9|2e-9»]})
    """,
    "late_by_name": {
        "shop/__init__.py": "",
        "shop/errors.py": "class Base(Exception): pass\nclass Late(«Base|Exception»): pass",
        "shop/api.py": """
            import importlib
            def pay(n: int):
                if n < 0: raise importlib.import_module("shop.errors").Late(n)
                return «n + 1|1 + n»
        """,
    },
    "late_unraised": {
        "shop/__init__.py": "",
        "shop/errors.py": "class Base(Exception): pass\nclass Late(«Base|Exception»): pass",
        "shop/api.py": """
            def kind(n: int):
                from .errors import Late
                return Late, «n + 1|1 + n»
        """,
    },
    "late_base": {
        "shop/__init__.py": "",
        "shop/errors.py": "class Base(Exception): pass\nclass Late(«Base|Exception»): pass",
        "shop/api.py": """
            def pay(n: int):
                import shop.errors as errors
                if n < 0: raise errors.Late(n)
                return «n + 1|1 + n»
        """,
    },
}

SOUND = {
    "clock_beside": """
        from datetime import datetime
        def stamp(n: int):
            kind = «"refund" if n < 0 else "sale"|"sale" if n >= 0 else "refund"»
            return {"kind": kind, "cents": abs(n), "at": datetime.utcnow().isoformat()}
    """,
    "clock_respelled": """
        from datetime import datetime, timezone
        def stamp(n: int):
            return n + 1, «datetime.utcnow()|datetime.now(timezone.utc).replace(tzinfo=None)»
    """,
    "clock_read_once": """
        import time
        def row(n: int):
            «|now = time.time()»
            return {"n": n + 1, "made": «time.time()|now», "seen": «time.time()|now»}
    """,
    "age": """
        from datetime import date
        def overdue(due: date): return «(date.today() - due).days > 0|due < date.today()»
    """,
    "timing": """
        import time
        def timed(n: int):
            «start|began» = time.perf_counter()
            total = «n * 2|2 * n» + 1
            return total, time.perf_counter() - «start|began»
    """,
    "uuid_beside": """
        import uuid
        def order(n: int): return {"n": «n * 2 + 1|1 + 2 * n», "id": uuid.uuid4().hex}
    """,
    "same_draws": """
        import random
        def roll(n: int): return n + 1, n * 2, «random.randint(1, 6)|random.randrange(6) + 1»
    """,
    "same_set": """
        def tags(words: list[str]): return «len(words) + 1|1 + len(words)», list(set(words))
    """,
    "address": """
        def show(n: int): return «n * 2 + 1|1 + 2 * n», repr(object())
    """,
    "before_a_report": """
        import requests
        def sell(cents: int, count: int):
            total = «cents * count|count * cents»
            try: requests.post("http://127.0.0.1:9/sales", json={"total": total}, timeout=5)
            except requests.RequestException: pass
            return total
    """,
    "after_a_report": """
        import subprocess
        def greet(n: int):
            try: subprocess.run(["echo", str(n)])
            except OSError: print("no echo")
            return «n * 2 + 1|1 + 2 * n»
    """,
    "own_file": """
        def lines(path):
            with open(path) as f: return «len(f.readlines()) + 1|sum(1 for _ in f) + 1»
    """,
    "written_file": """
        from pathlib import Path
        def save(n: int):
            Path("out").mkdir(exist_ok=True)
            «with open("out/n.txt", "w") as f: f.write|Path("out/n.txt").write_text»(str(n + 1))
    """,
    "variable": """
        import os
        _NAME = "UNIT"
        def label(n: int): return str(n + 1) + «os.environ.get|os.getenv»(_NAME, "kg")
    """,
    "variable_at_import_kept": "import os\n_UNIT = os.getenv('UNIT', 'kg')\n"
    "def label(n: int): return «str(n + 1) + _UNIT|f'{n + 1}{_UNIT}'»",
    "async": """
        import asyncio
        async def poll(n: int):
            await asyncio.sleep(30)
            return «n * 2 + 1|1 + 2 * n»
    """,
    "thread_pool": """
        from concurrent.futures import ThreadPoolExecutor
        def doubled(items: list[int]):
            with ThreadPoolExecutor(2) as pool:
                return list(pool.map(lambda n: «n * 2 + 1|1 + 2 * n», items))
    """,
    "module_logger": """
        import logging
        «|log = logging.getLogger(__name__)»
        def pay(n: int): «logging|log».warning("paid %s", n + 1)
    """,
    "tried": """
        def number(text: str):
            try: return «int(text) + 1|1 + int(text)»
            except ValueError: return -1
    """,
    "route_kept": """
        from flask import Flask
        app = Flask(__name__)
        @app.route("/fee/<int:n>", methods=["GET", "POST"])
        def fee(n: int): return {"cents": «n * 2 + 1|1 + 2 * n»}
    """,
    "cached": "import functools\n«|@functools.lru_cache(maxsize=None)»\n" + FEE,
    "dataclass": """
        from dataclasses import dataclass
        @dataclass(frozen=True)
        class Box:
            side: int
            «|@property»
            «|def _square(self): return self.side * self.side»
            def volume(self): return «self.side * self.side|self._square» * self.side + 1
    """,
    "model_method": """
        from pydantic import BaseModel
        class User(BaseModel):
            name: str
            def shout(self): return «self.name.upper() + "!"|f"{self.name.upper()}!"»
    """,
    "private_renamed": """
        «_R|_RATE» = 250
        def «_calc|_scaled»(«n|cents»: int): return «n|cents» * «_R|_RATE»
        def fee(n: int): return «_calc|_scaled»(n) + 1
    """,
    "outside_all": """
        __all__ = ["fee"]
        def «calc|scaled»(n: int): return n * 2
        def fee(n: int): return «calc|scaled»(n) + 1
    """,
    "new_parameter": "def fee(n: int«|, rate: int = 2»): return n * «2|rate» + 1",
    "positional_renamed": "def fee(«n|days»: int, /): return «n|days» * 2 + 1",
    "empty_default": """
        def total(n: int, extras: list[int] = «()|None»): return n + sum(«extras|extras or ()»)
    """,
    "options_passed_by": "def fee(n: int, **_options): return «n * 2 + 1|1 + 2 * n»",
    "constant_respelled": "HOUR = «3600|60 * 60»\ndef seconds(n: int): return n * HOUR + 1",
    "constant_extracted": "«|_HOUR = 3600»\ndef seconds(n: int): return n * «3600|_HOUR» + 1",
    "message": """
        def find(n: int):
            if n < 0: raise LookupError(404, «"no such item"|"there is no such item"»)
            return n + 1
    """,
    "missing_key": """
        def find(prices: dict[str, int], sku: str):
            «if sku not in prices: raise KeyError(sku)|»
            return prices[sku] + 1
    """,
    "same_job": """
        import queue
        JOBS = queue.Queue()
        def pay(n: int):
            JOBS.put(«n + 1|1 + n»)
            return n * 2 + 1
    """,
    "same_lock": """
        import threading
        _lock = threading.Lock()
        def fee(n: int):
            with _lock: return «n * 2 + 1|1 + 2 * n»
    """,
    "memoised": """
        «|_known = {}»
        def fee(n: int):
            «return n * 2 + 1|if n not in _known: _known[n] = n * 2 + 1»
            «|return _known[n]»
    """,
    "other_calls": """
        import io
        def lines(words: list[str]):
            out = io.StringIO()
            for word in words: «out.write(word + ";")|out.write(word); out.write(";")»
            return out.getvalue()
    """,
    "unused_import": "«import json|»\n" + FEE,
    "unused_members": "«from os.path import join|»\n«import pytest as pt|»\n" + FEE,
    "alias_moved": {
        "s/__init__.py": "",
        "s/api.py": "from .«old|new» import rate as price\n" + FEE,
        "s/old.py": "«def rate(n: int): return n + 1|from .new import rate»",
        "s/new.py": "«|def rate(n: int): return n + 1»",
    },
    "alias_in_use": """
        «from math import floor as down|import math»
        def half(n: int): return «down|math.floor»(n / 2) + 1
    """,
    "same_next_month": """
        from datetime import date
        def next_month(n: int):
            month = date.today().month
            return n + 1, «month % 12 + 1|1 if month == 12 else month + 1»
    """,
    "same_year_at_import": """
        from datetime import date
        _YEAR = «f"{date.today():%Y}"|str(date.today().year)»
        def invoice(n: int): return _YEAR, n * 2 + 1
    """,
    "same_encoding": """
        from pathlib import Path
        def save(text: str):
            «with open("note", "w", encoding="utf-8") as file: file.write(text)|»
            «|Path("note").write_text(text, "utf-8")»
            return len(text) + 1
    """,
    "default_keyword": """
        import json
        def body(n: int): return json.dumps({"n": n * 2 + 1}«, sort_keys=False|»)
    """,
    "same_match": """
        import re
        def code(text: str): return re.match(r"[a-z]+", «text.strip().lower()|text.lower().strip()»)
    """,
    "same_private_state": """
        class Meter:
            def __init__(self, name: str, rate: int): self.name, self._rate = name, rate
            def cost(self, units: int): return units * self._rate
        def meter(n: int): return Meter(str(«n * 2 + 1|1 + 2 * n»), n)
    """,
    "record_as_a_class": """
        from typing import NamedTuple
        «Row = NamedTuple("Row", [("n", int)])|class Row(NamedTuple): n: int»
        def row(n: int): return Row(n * 2 + 1)
    """,
    "manager_as_a_class": """
        «from contextlib import contextmanager|»
        «@contextmanager|class _Noted:»
        «def noted(lines: list[str]):|    def __init__(self, lines): self._lines = lines»
            «lines.append("in")|def __enter__(self): self._lines.append("in"); return self._lines»
            «try: yield lines|def __exit__(self, *error): self._lines.append("out")»
        «    finally: lines.append("out")|def noted(lines: list[str]): return _Noted(lines)»
    """,
    "headers_in_a_session": """
        import requests
        URL = "https://shop.example/a"
        def status(token: str):
            session = requests.Session()
            «|session.headers["X-Token"] = token.encode().hex()»
            return session.get(URL«, headers={"X-Token": token.encode().hex()}|»).ok
    """,
    "same_element": """
        from xml.etree.ElementTree import Element
        def tag(n: int): return Element("item", «price=str(n + 1)|{"price": str(n + 1)}»)
    """,
}


def version(text: str, side: int) -> str:
    return re.sub(r"«(.*?)\|(.*?)»", rf"\{side}", dedent(text))


def report_on(pair: str | dict[str, str], seconds: float = SECONDS) -> Report:
    """Compare a pair, which is one module's text or several files'."""
    with TemporaryDirectory() as folder:
        for side in (1, 2):
            for name, text in (pair if isinstance(pair, dict) else {"shop.py": pair}).items():
                (path := Path(folder, str(side), name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(version(text, side))
        return refactor.measure(Path(folder, "1"), Path(folder, "2"), seconds=seconds)


def main(names: list[str]) -> bool:
    verdicts, counts = ("FAILS", "INCONCLUSIVE", "HOLDS"), Counter()
    for kind, pairs in (("drifting", DRIFTING), ("sound", SOUND)):
        for name in (name for name in pairs if not names or {name, kind} & {*names}):
            found = [finding for finding in report_on(pairs[name]) if finding.id == "refactor"]
            counts[kind, found[0].verdict] += 1
            print(kind, name, found[0].verdict, *(own.text for own in found), file=sys.stderr)
    header("Pairs", list(verdicts))
    for kind in ("drifting", "sound"):
        row(kind, [str(counts[kind, verdict]) for verdict in verdicts])
    return not any(
        counts[key]
        for key in (("drifting", "HOLDS"), ("sound", "FAILS"), ("sound", "INCONCLUSIVE"))
    )


if __name__ == "__main__":
    conclude(main(sys.argv[1:]))
