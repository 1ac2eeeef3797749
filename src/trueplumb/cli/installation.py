"""The work of the commands about what is installed: its version, its models and its page."""

from trueplumb import __version__
from trueplumb.cli import commands
from trueplumb.engine.watcher import Watcher
from trueplumb.report.sections import Paragraph, ScreenSection, Table
from trueplumb.runs.command import Reply


def version(_: commands.Version, __: Watcher) -> Reply:
    """Give the version."""
    return Reply(f"trueplumb {__version__}\n")


def models(options: commands.Models, _: Watcher) -> Reply:
    """List the models, or give one example."""
    from trueplumb.models.catalogue import catalogue, example_text

    if options.example is not None:
        return Reply(text := example_text(options.example), text)
    found = catalogue()
    providers = [[p["model"], p["what"], p["needs"] or ""] for p in found["providers"]]
    examples = [[e["name"], e["what"]] for e in found["examples"]]
    screen: list[ScreenSection] = [
        Table(["--model", "What it is", "Needs"], providers),
        Table(["Example", "Use it by name, or print it with `trueplumb models NAME`"], examples),
        Paragraph("Options follow a name, as in hf:ORG/MODEL,read=token."),
    ]
    return Reply(screen, found)


def serve(options: commands.Serve, watcher: Watcher) -> None:
    """Serve the page."""
    from trueplumb.web import server
    from trueplumb.web.site import Site

    site = Site(
        results=options.results,
        own_models=options.model,
        served=options.handed_on,
        replay_only=options.replay_only,
    )
    server.serve(site, options.host, options.port, options.token, watcher.say)
