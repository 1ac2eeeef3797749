"""Serve a Flask app, a blueprint or a factory's app, and list its routes."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..descriptions import Seen
from .outline import About, name_of

_SETS_UP = re.compile(r"(init|create|setup)[-_]?(db|database|tables|schema)")
_TYPES = {"Integer": "integer", "Float": "number", "UUID": "uuid"}
_HOOKS = ("before_request_funcs", "after_request_funcs", "teardown_request_funcs")
_HOOKS_OF_VALUES = ("template_context_processors", "url_value_preprocessors")


class FlaskSteps:
    """Steps on the app that is served."""

    def __init__(self, see: Any) -> None:
        import flask

        self._see, self._flask = see, flask
        self._app: Any = None

    def serve(self, served: Any) -> Seen:
        """Name an app `app`. Its database is set up first, if it has the usual means for that."""
        self._see.replace(self._flask.Flask, "auto_find_instance_path", lambda _: self._folder())
        seen: Seen = self._see.web.started(self._made, served)
        return seen

    def session(self, values: dict[str, Any]) -> Seen:
        """Have the browser's session hold these values."""
        with contextlib.suppress(AttributeError):
            self._see.web.cookies[self._cookie] = self._serializer().dumps(values)
        return {}

    def within(self, *request: Any, **parts: Any) -> Seen:
        """Make the later calls while the app handles a request."""
        if self._app is not None:
            context = self._app.request_context(self._see.web.built(*request, **parts).environ())
            self._see.undo.enter_context(context)
            self._see.unobserved(self._app.preprocess_request)
        return {}

    def stored(self) -> Seen:
        """Show what the calls within a request left in its session."""
        seen: Seen = self._see.into("session", lambda: dict(sorted(self._flask.session.items())))
        return seen

    def entries(self, served: Any) -> Iterator[About]:
        """Yield each route."""
        self.serve(served)
        app = self._app
        for rule in (own for own in app.url_map.iter_rules() if own.endpoint in app.view_functions):
            view, owners = app.view_functions[rule.endpoint], (None, rule.endpoint.split(".")[0])
            hooks = [
                getattr(app, name).get(o, ())
                for name in (*_HOOKS, *_HOOKS_OF_VALUES)
                for o in owners
            ]
            hooks += [
                by.values() for o in owners for by in app.error_handler_spec.get(o, {}).values()
            ]
            hooks += [app.teardown_appcontext_funcs, [type(app.wsgi_app)]]
            names = re.findall(r"(\w+)>", rule.rule)
            schemas = [_schema(rule._converters[name]) for name in names]
            path = re.sub(r"<[^>]*>", "{}", rule.rule.replace("{", "{{").replace("}", "}}"))
            options = (rule.defaults, rule.strict_slashes, rule.subdomain, rule.redirect_to)
            yield {
                "function": name_of(getattr(view, "view_class", view)),
                "uses": [name_of(hook) for own in hooks for hook in own],
                "key": path,
                "methods": sorted(rule.methods - {"HEAD", "OPTIONS"}),
                "values": [*zip(names, schemas, strict=True)],
                "session": ["_user_id"] if hasattr(app, "login_manager") else [],
                "declared": {
                    "route": repr((sorted(rule.methods), rule.endpoint, schemas, options))
                },
            }

    def settings(self) -> dict[str, str]:
        """Describe what a factory set."""
        usual, app = self._app.default_config, self._app
        names = (name for name, value in app.config.items() if usual.get(name, app) != value)
        return {name: self._see.text(app.config[name]) for name in names}

    def _made(self, served: Any) -> Any:
        flask, web = self._flask, self._see.web
        if isinstance(app := served, flask.Blueprint):
            app = flask.Flask(served.import_name)
            app.register_blueprint(served)
        elif not isinstance(served, flask.Flask):
            app = served()
        self._app, self._cookie = app, app.config["SESSION_COOKIE_NAME"]
        app.secret_key = app.secret_key or "secret"
        app.config["WTF_CSRF_ENABLED"] = False
        app.log_exception = lambda about: web.unhandled.append(about[1])
        web.cookie_in_words = self._in_words
        held = getattr(sys.modules.get(app.import_name), "__dict__", {}) | app.cli.commands
        makers = [own for name, own in held.items() if _SETS_UP.fullmatch(name)]
        makers += [own.create_all for name, own in app.extensions.items() if name == "sqlalchemy"]
        for maker in makers[-1:]:
            with contextlib.suppress(Exception), app.app_context():
                app.test_cli_runner().invoke(maker) if hasattr(maker, "params") else maker()
        return app

    def _folder(self) -> str:
        return f"{self._see.folder.path}/instance"

    def _serializer(self) -> Any:
        return self._app.session_interface.get_signing_serializer(self._app)

    def _in_words(self, cookie: str) -> str:
        name, content = re.split("[=;]", f"{cookie};")[:2]
        with contextlib.suppress(Exception):
            if name == self._cookie:
                return cookie.replace(content, repr(self._serializer().loads(content)))
        return cookie


def _schema(converter: Any) -> About:
    kind = type(converter).__name__.removesuffix("Converter")
    if kind == "Any":
        return {"enum": sorted(re.findall(r"[\w-]+", converter.regex.replace("\\", "")))}
    limits = {
        "minimum": getattr(converter, "min", None),
        "maximum": getattr(converter, "max", None),
    }
    return {"type": _TYPES.get(kind, "string"), "regex": converter.regex, **limits}
