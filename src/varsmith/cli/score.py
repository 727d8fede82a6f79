"""`varsmith score` and `varsmith monitor`: a saved model on new rows."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from varsmith.cli import options
from varsmith.cli.terminal import say, working
from varsmith.errors import counted


@options.shares(tables=options.long_tables, read=options.reading)
def score(
    model: options.SavedModel,
    data: options.Data,
    out: Annotated[Path, Option(help="The file to write: .csv, .parquet, .xlsx and others.")],
    tables: dict[str, str],
    read: dict[str, Any],
    points: Annotated[bool, Option("--points", help="Add the score in points.")] = False,
    contributions: Annotated[bool, Option("--contributions", help="Add each variable's part of the score.")] = False,
    reasons: Annotated[int, Option(help="Add this many reason codes.")] = 0,
    baseline: Annotated[Literal["average", "best"], Option(help="What reason codes compare with.")] = "average",
) -> None:
    """Write the data's rows in order, with `prediction`."""
    with working():
        from varsmith.api.model import load
        from varsmith.api.settings import Access
        from varsmith.io.output import write_table
        from varsmith.io.paths import input_paths
        from varsmith.model.points import Extras
        from varsmith.progress import doing

        access, extras, rows = Access.of(tables, read), Extras(points, contributions, reasons, baseline), 0
        scored = load(model).scored_batches(data, extras, access)

        def batches() -> Any:
            nonlocal rows
            for batch in scored:
                rows += batch.height
                doing(f"Scoring: {counted(rows, 'row')} so far")
                yield batch

        write_table(batches(), out, [model, *input_paths(data), *access.paths])
    say(f"Wrote {counted(rows, 'row')} to {out}")


@options.shares(tables=options.long_tables, read=options.reading)
def monitor(
    model: options.SavedModel,
    data: options.Data,
    tables: dict[str, str],
    read: dict[str, Any],
    out: Annotated[Path | None, Option(help="Write a page (.html) or the figures (.json).")] = None,
) -> None:
    """Measure how far a new sample has drifted, and the model's performance where it has outcomes."""
    with working():
        from varsmith.api import monitor as api
        from varsmith.api.settings import Access
        from varsmith.io.output import check_writable, write_files
        from varsmith.io.paths import input_paths

        inputs = [model, *input_paths(data), *Access.of(tables, read).paths]
        if out:
            api.is_json(out)
            check_writable([out], inputs)
        result = api.monitor(model, data, tables=tables, read=read)
        write_files({out: result.rendered(out)} if out else {}, inputs)
    typer.echo(repr(result))
