"""The `wherenext` command."""

import sys
from typing import Annotated

import typer

from wherenext.cli import demo, explain, export, init, maps, presets, record, replay, rounds, serve, status, train
from wherenext.cli.output import speaking
from wherenext.core.errors import WherenextError

app = typer.Typer(
    name="wherenext",
    help="Where to sample next, so that a small budget finds the most targets. New here? Run: wherenext demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(demo.demo)
app.command()(init.init)
app.command("next")(rounds.next_)
app.command()(record.record)
app.command()(record.match)
app.command()(rounds.skip)
app.command()(rounds.cancel)
app.command()(init.update)
app.command()(status.status)
app.command()(explain.explain)
app.command()(export.export)
app.command("map")(maps.map_)
app.command()(export.report)
app.command()(serve.serve)
app.command()(replay.replay)
app.command()(presets.presets)
app.command()(train.train)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wherenext {version('wherenext')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run one command. A user's mistake gives one message and exit status 2."""
    try:
        with speaking():
            app(arguments, prog_name="wherenext")
    except WherenextError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
