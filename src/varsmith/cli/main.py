"""The `varsmith` command. Each subcommand imports the library only once it runs, so that help is instant."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from varsmith._version import __version__
from varsmith.cli.demo import demo
from varsmith.cli.export import export
from varsmith.cli.fit import fit
from varsmith.cli.init import init
from varsmith.cli.masks import masks
from varsmith.cli.score import monitor, score
from varsmith.cli.windows import windows
from varsmith.errors import VarsmithError, printable

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
app.command()(demo)
for command in (init, windows, masks, fit, score, export, monitor):
    app.command(no_args_is_help=True)(command)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"varsmith {__version__}")
        raise typer.Exit


@app.callback()
def _varsmith(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """From account history to a regression model that a person can read, defend and deploy."""


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # The process is ours. Searching the libraries' objects for garbage would take seconds.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="varsmith")
    except VarsmithError as error:
        print("Error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        sys.exit(2)
