# Real public commits, half of them sound, with the truth of each edited function.
# The list was fixed before trueplumb or CrossHair ran on any of them. It is model-labelled: a model
# read each diff, and showed each drift by running both versions. "Sound" follows "What counts as
# behaviour" in docs/refactor.md, and is a judgement.
#
# How they were chosen. Repositories were picked by their kind of code, before their logs were read.
# Each log was walked back from its newest commit, without merges, for commits that edit 1 to 6
# functions and at most 120 lines outside the tests, and remove no public function. The candidates
# were the newest six whose subject speaks of refactoring, tidying or speed, and the newest three
# that speak of a fix. A candidate was dropped if its truth was ambiguous, if it changed no
# statement's code, or if it needed a compiler or could not be imported on Python 3.10 to 3.13.
# A repository gave at most one sound and one drifting commit: the newest left, or an older one
# whose kind of code the list lacked. No sound edit of a web route was among the candidates.
#
# A nested function belongs to the function around it. `unlabelled` names functions that were added,
# removed or only annotated. `folder` is where the command runs, if not at the top.
- repository: fastapi/full-stack-fastapi-template
  commit: 172bfd934982bf2a7bf0254fc9a8945beca74cb7
  folder: backend
  kind: FastAPI
  truth: sound
  note: Its tests need a PostgreSQL server.
  functions:
    - file: backend/app/utils.py
      name: generate_password_reset_token
      truth: sound
    - file: backend/app/utils.py
      name: verify_password_reset_token
      truth: sound
- repository: maxcountryman/flask-login
  commit: 6032c9a193170f11ef9c6e0d225c41e9c12d3d4a
  kind: Flask
  truth: sound
  functions:
    - file: src/flask_login/login_manager.py
      name: LoginManager._set_cookie
      truth: sound
    - file: src/flask_login/utils.py
      name: encode_cookie
      truth: sound
    - file: src/flask_login/utils.py
      name: login_user
      truth: sound
    - file: src/flask_login/utils.py
      name: _create_identifier
      truth: sound
- repository: coleifer/sqlite-web
  commit: 6f7407063207ce453467bc2b3e93e55f665b5b1e
  kind: Flask
  truth: sound
  functions:
    - file: sqlite_web/executor.py
      name: key_encode
      truth: sound
    - file: sqlite_web/executor.py
      name: key_decode
      truth: sound
- repository: laurentS/slowapi
  commit: ed0c870d0bd680a960127b230244067b7b2b3566
  kind: middleware
  truth: sound
  functions:
    - file: slowapi/middleware.py
      name: _get_route_name
      truth: sound
- repository: snok/asgi-correlation-id
  commit: 202cbf633af28da61edd866cf191103ebc4a20b5
  kind: middleware
  truth: sound
  functions:
    - file: asgi_correlation_id/log_filters.py
      name: _trim_string
      truth: sound
- repository: fastapi/fastapi-cli
  commit: 1340db9786579f76373956911518b86b67f549c3
  kind: Typer
  truth: sound
  functions:
    - file: src/fastapi_cli/discover.py
      name: get_default_path
      truth: sound
- repository: pimutils/todoman
  commit: 92bc5cf807d96760f8e6bd2028d91cabc60059f8
  kind: click
  truth: sound
  functions:
    - file: todoman/cli.py
      name: list_command
      truth: sound
- repository: cookiecutter/cookiecutter
  commit: 659efa23af1f4b44bb4302d0cbab06d4388b5345
  kind: click
  truth: sound
  functions:
    - file: cookiecutter/hooks.py
      name: find_hook
      truth: sound
- repository: spotipy-dev/spotipy
  commit: 1d920ff5dfa84ab4efaa184fe7d29a29b027736f
  kind: HTTP client
  truth: sound
  functions:
    - file: spotipy/cache_handler.py
      name: CacheFileHandler.get_cached_token
      truth: sound
- repository: halcy/Mastodon.py
  commit: 640476592145a40924294ce6ae40fb8e997431be
  kind: HTTP client
  truth: sound
  functions:
    - file: mastodon/admin.py
      name: Mastodon.admin_accounts_v2
      truth: sound
    - file: mastodon/lists.py
      name: Mastodon.list_accounts_add
      truth: sound
    - file: mastodon/lists.py
      name: Mastodon.list_accounts_delete
      truth: sound
    - file: mastodon/reports.py
      name: Mastodon.report
      truth: sound
    - file: mastodon/statuses.py
      name: Mastodon.status_reply
      truth: sound
- repository: ranaroussi/quantstats
  commit: 5027b8afaa535df5d99a2788a4345f3853ea6187
  kind: pandas
  truth: sound
  note: It has no tests.
  functions:
    - file: quantstats/stats.py
      name: _get_baseline_value
      truth: sound
- repository: peerchemist/finta
  commit: e65409fba4cc81dfef57bd20402ceeaa2d747526
  kind: pandas
  truth: sound
  functions:
    - file: finta/finta.py
      name: TA.WMA
      truth: sound
    - file: finta/finta.py
      name: TA.IFT_RSI
      truth: sound
- repository: grantjenks/python-diskcache
  commit: 89a6fe4a05c569f1d5fea88b5845fc4eef6a718e
  kind: SQLite
  truth: sound
  note: A test that patches a private import passes before the commit, and fails after it.
  functions:
    - file: diskcache/persistent.py
      name: Deque.__getitem__
      truth: sound
    - file: diskcache/persistent.py
      name: Deque.__setitem__
      truth: sound
    - file: diskcache/persistent.py
      name: Deque.__delitem__
      truth: sound
  unlabelled: [Deque._index, Deque._key]
- repository: pydantic/pydantic-extra-types
  commit: ecf1e330a25dce4170e0e8a3f58918fa42a1f8b0
  kind: pydantic
  truth: sound
  functions:
    - file: pydantic_extra_types/mac_address.py
      name: MacAddress.validate_mac_address
      truth: sound
- repository: jd/tenacity
  commit: d49d07505812d8f4a8b718db62deb6506ccf6603
  kind: decorator
  truth: sound
  functions:
    - file: tenacity/__init__.py
      name: BaseRetrying._post_stop_check_actions
      truth: sound
- repository: msiemens/tinydb
  commit: c43d82022b829403c861799674b7ad8428686f56
  kind: state
  truth: sound
  functions:
    - file: tinydb/database.py
      name: TinyDB.__repr__
      truth: sound
- repository: theskumar/python-dotenv
  commit: cadf4fc60a0c2a6de0a743a225cd9b2c48e1426a
  kind: utility
  truth: sound
  functions:
    - file: src/dotenv/main.py
      name: set_key
      truth: sound
  unlabelled: [DotEnv.__init__, resolve_variables, parse_binding]
- repository: more-itertools/more-itertools
  commit: 237388cc3220bdc7cfacc6f766304a49b42fb8e7
  kind: utility
  truth: sound
  functions:
    - file: more_itertools/more.py
      name: nth_permutation
      truth: sound
- repository: fastapi/full-stack-fastapi-template
  commit: 9fe3a4d22192f788f221a194295a053165a07813
  folder: backend
  kind: FastAPI
  truth: drifts
  note: Its tests need a PostgreSQL server.
  functions:
    - file: backend/app/api/routes/items.py
      name: read_item
      truth: drifts
      drift: "Another user's item gives the status 403, where it gave 400."
    - file: backend/app/api/routes/items.py
      name: update_item
      truth: drifts
      drift: "Another user's item gives the status 403, where it gave 400."
    - file: backend/app/api/routes/items.py
      name: delete_item
      truth: drifts
      drift: "Another user's item gives the status 403, where it gave 400."
- repository: fastapi-users/fastapi-users
  commit: 586344577430a59dcd1f55585b5423838fe23ef7
  kind: FastAPI
  truth: drifts
  functions:
    - file: fastapi_users/router/oauth.py
      name: get_oauth_router
      truth: drifts
      drift: "A callback with a malformed state answers with the detail ACCESS_TOKEN_DECODE_ERROR, where it was Bad Request."
    - file: fastapi_users/router/oauth.py
      name: get_oauth_associate_router
      truth: drifts
      drift: "A callback with a malformed state answers with the detail ACCESS_TOKEN_DECODE_ERROR, where it was Bad Request."
- repository: spiral-project/ihatemoney
  commit: 18d189fe3a5d5ac5e0dbed256b50893b3eb2dbae
  kind: Flask
  truth: drifts
  functions:
    - file: ihatemoney/utils.py
      name: csv2list_of_dicts
      truth: drifts
      drift: "A file with no bill_type column is read, where it raised KeyError."
    - file: ihatemoney/web.py
      name: import_project
      truth: drifts
      drift: "A posted bill with no bill_type is stored, where it was refused."
  unlabelled: [BillType.default_value]
- repository: coleifer/sqlite-web
  commit: cf524751d15a3e2b0eb2fdbf0ddf5a3947d46cba
  kind: Flask
  truth: drifts
  note: It has no tests.
  functions:
    - file: sqlite_web/sqlite_web.py
      name: table_update
      truth: drifts
      drift: "Where the primary key is not a table's first column, the form lists its fields in another order."
- repository: snok/asgi-correlation-id
  commit: 74b59f77905662c7b578e18371c1294eed7387f6
  kind: middleware
  truth: drifts
  functions:
    - file: asgi_correlation_id/middleware.py
      name: CorrelationIdMiddleware.__call__
      truth: drifts
      drift: "The response's own headers stay bytes, where they became text, and the added names are in lower case."
- repository: fastapi/fastapi-cli
  commit: 4ebf410742bb0d643e9763ee1a9a42effe3e2d68
  kind: Typer
  truth: drifts
  functions:
    - file: src/fastapi_cli/cli.py
      name: _run
      truth: drifts
      drift: "Where the output is no terminal, uvicorn is started without a log_config."
  unlabelled: [should_use_rich_logs]
- repository: jazzband/Watson
  commit: d9de4fcf3ab74f981c92c7391f4f6887971b9707
  kind: click
  truth: drifts
  functions:
    - file: watson/cli.py
      name: start
      truth: drifts
      drift: "With stop_on_start set and a project running, start --at a past time succeeds, where it ended with 1."
- repository: pimutils/todoman
  commit: 6b0cc7e87006e6fdf97ecb33a1ba5ec7fc4a65d4
  kind: click
  truth: drifts
  note: Meant as a refactor.
  functions:
    - file: todoman/formatters.py
      name: DefaultFormatter.compact_multiple
      truth: drifts
      drift: "The date of a completed, overdue task is coloured white, where it had no colour."
  unlabelled: [DefaultFormatter._due_colour]
- repository: spotipy-dev/spotipy
  commit: c738376b802471fb4bcc45720978fe5ef897075a
  kind: HTTP client
  truth: drifts
  note: Meant as a refactor.
  functions:
    - file: spotipy/client.py
      name: Spotify.playlist_is_following
      truth: sound
    - file: spotipy/oauth2.py
      name: RequestHandler.do_GET
      truth: drifts
      drift: "The page that answers /?code=1 has two more line breaks, around its button's text."
- repository: hugovk/pypistats
  commit: eb4411bc38ee454619de6f4cafb2af5e1e9c34e9
  kind: HTTP client
  truth: drifts
  functions:
    - file: src/pypistats/__init__.py
      name: pypi_stats_api
      truth: drifts
      drift: "total='weekly' raises ValueError, where it gave the rows."
    - file: src/pypistats/__init__.py
      name: _grand_total_value
      truth: drifts
      drift: "Rows that are all without_mirrors give their sum, where they gave 0."
  unlabelled: [_validate_total]
- repository: ranaroussi/quantstats
  commit: 9e713d26c97698de168cff37fae0f0692d055417
  kind: pandas
  truth: drifts
  functions:
    - file: quantstats/stats.py
      name: conditional_value_at_risk
      truth: drifts
      drift: "A DataFrame with one large loss gives that loss, where it gave the value at risk."
- repository: peerchemist/finta
  commit: d2ec08d42681f7e47cbc2a226b085141b8b80fd8
  kind: pandas
  truth: drifts
  functions:
    - file: finta/finta.py
      name: TA.OBV
      truth: drifts
      drift: "Closes of 1, 2, 2 with volumes of 1, 2, 5 end at 4, where they ended at 7."
- repository: pmorissette/ffn
  commit: ee2a5612dff94ea5a6c9c7c6be24f682b7ea9705
  kind: pandas
  truth: drifts
  functions:
    - file: ffn/core.py
      name: infer_nperiods
      truth: drifts
      drift: "Dates that descend by two days give 126.0, where they gave -126.0."
- repository: grantjenks/python-diskcache
  commit: 17a5f42facc312dae6e98b7b53345e2ed02be21d
  kind: SQLite
  truth: drifts
  functions:
    - file: diskcache/core.py
      name: Cache.peek
      truth: drifts
      drift: "A value of 64 KiB can be pulled after a peek, which deleted its file."
- repository: pydantic/pydantic-extra-types
  commit: 8a436f8874670867815ad8386c158e26aed17498
  kind: pydantic
  truth: drifts
  functions:
    - file: pydantic_extra_types/iban.py
      name: IBAN._validate
      truth: drifts
      drift: "A valid number with an Arabic-Indic digit in it is refused, where it passed."
    - file: pydantic_extra_types/isbn.py
      name: ISBN.validate_isbn_format
      truth: drifts
      drift: "A valid ISBN-10 that starts with an Arabic-Indic zero is refused, where it passed."
    - file: pydantic_extra_types/isin.py
      name: ISIN.validate_isin_format
      truth: drifts
      drift: "A valid number with an Arabic-Indic digit in it is refused, where it passed."
- repository: jd/tenacity
  commit: 29d398bd21af492abeecd9fc9d33c48dc4d5fc08
  kind: decorator
  truth: drifts
  note: Meant as an optimisation, and later fixed as a regression.
  functions:
    - file: tenacity/wait.py
      name: wait_exponential.__call__
      truth: drifts
      drift: "multiplier=1e308 with max=1e-300 raises ValueError; exp_base=10 with max=1000 gives 1000.0 at the fourth attempt, where it gave 1000."
- repository: msiemens/tinydb
  commit: dcf0a0137b62d5a2d7bfea842d60cc529ebfba2e
  kind: state
  truth: drifts
  functions:
    - file: tinydb/utils.py
      name: LRUCache.set
      truth: drifts
      drift: "Setting a key whose value is 0 makes it the most recent, so another key is evicted."
- repository: more-itertools/more-itertools
  commit: d992be0de9383ddcaae3a24866a2d96b52132b07
  kind: utility
  truth: drifts
  functions:
    - file: more_itertools/recipes.py
      name: _windowed_running_min
      truth: drifts
      drift: "[1, 1.0] in a window of 2 gives 1 twice, where it gave 1 and then 1.0."
    - file: more_itertools/recipes.py
      name: _windowed_running_max
      truth: drifts
      drift: "[1, 1.0] in a window of 2 gives 1 twice, where it gave 1 and then 1.0."
