"""`varsmith masks`: one variable's mask beside its rivals."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from varsmith.cli import options
from varsmith.cli.terminal import working
from varsmith.cli.windows import write_chart_or_table


@options.shares(read=options.reading)
def masks(
    data: options.Data,
    target: Annotated[str, Option(help="The outcome's column.")],
    variable: Annotated[str, Option(help="The predictor's column.")],
    read: dict[str, Any],
    cut: Annotated[list[float] | None, Option(help="A cut of your own. Repeat it for several.")] = None,
    n_cuts: Annotated[int, Option(help="How many cuts to search for.")] = 1,
    jump: Annotated[bool, Option("--jump/--joined", help="Whether lines may jump at a cut.")] = True,
    gam_df: Annotated[str, Option(help="The GAM's degrees of freedom, or auto.")] = "4",
    cv: Annotated[str, Option(help="The number of folds, or a column of fold labels.")] = "10",
    folds: Annotated[
        Literal["shuffled", "blocked", "forward", "leave_one_out"],
        Option(help="Use blocked or forward for rows in order of time."),
    ] = "shuffled",
    event: Annotated[options.Many, Option(help="The target's value that counts as 1.")] = None,
    weight: Annotated[str | None, Option(help="A column of weights.")] = None,
    min_rows: Annotated[int, Option(help="The fewest rows in a searched piece.")] = 5,
    min_share: Annotated[float, Option(help="The least share of the rows in a searched piece.")] = 0.02,
    seed: Annotated[int, Option(help="For the folds and the net's starts.")] = 0,
    json: Annotated[bool, Option("--json", help="Print only the table, as a list of records.")] = False,
    out: Annotated[
        Path | None,
        Option(help="Write the tables and charts (.html), the shapes (.png, .svg, .pdf) or the table (.csv)."),
    ] = None,
) -> None:
    """Compare a line, your mask, a searched mask, a GAM and a neural net on one variable."""
    with working():
        from varsmith.api.shapes import compare_shapes
        from varsmith.io.output import check_writable, write_files
        from varsmith.io.paths import input_paths
        from varsmith.progress import doing

        inputs = input_paths(data)
        check_writable([out] if out else [], inputs)
        shapes = compare_shapes(
            data,
            target,
            variable,
            cut,
            n_cuts=n_cuts,
            jump=jump,
            gam_df=options.number_or_word(gam_df, float),
            cv=options.number_or_word(cv, int),
            folds=folds,
            weight=weight,
            event=event or None,
            min_rows=min_rows,
            min_share=min_share,
            seed=seed,
            progress=lambda words: doing(f"Comparing shapes: {words}"),
            read=read,
        )
        if out and out.suffix.lower() in (".html", ".htm"):
            write_files({out: shapes.to_html()}, inputs)
        elif out:
            write_chart_or_table(shapes, out, inputs)
    typer.echo(shapes.table.write_json() if json else "\n\n".join(map(repr, shapes.summary())))
