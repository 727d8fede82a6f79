"""`varsmith fit`: a model, its report and its figures."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from varsmith.cli import options
from varsmith.cli.terminal import working
from varsmith.errors import counted, printable

if TYPE_CHECKING:
    from varsmith.api.model import Model

OUTPUTS = ("model.json", "report.html", "metrics.json")
_MOST_LEFT_OUT = 12


@options.shares(
    settings=options.learning, histories=options.histories, tables=options.long_tables, read=options.reading
)
def fit(
    data: options.Data,
    out: Annotated[Path, Option(help="The folder for model.json, report.html and metrics.json.")],
    settings: dict[str, Any],
    histories: Any,
    tables: dict[str, str],
    read: dict[str, Any],
    spec: options.SpecFile = None,
    exclude: Annotated[options.Many, Option(help="A column or variable to keep out. Repeat it for several.")] = None,
    include: Annotated[options.Many, Option(help="Use only the columns, variables or histories named so.")] = None,
    segment: Annotated[options.Many, Option(help="A column by which the report splits its figures.")] = None,
    max_variables: Annotated[int | None, Option(help="The most variables in the model.")] = None,
    max_coefficients: Annotated[int | None, Option(help="The most coefficients, with the intercept.")] = None,
    max_pieces: Annotated[int | None, Option(help="The most pieces for each variable.")] = None,
    steps_only: Annotated[bool, Option("--steps-only", help="Flat pieces only: a classic points table.")] = False,
    challengers: Annotated[bool | None, Option(help="Compare five other kinds of model. On by default.")] = None,
) -> None:
    """Derive variables, choose windows and masks, fit a GLM, and write the model and its report."""
    with working():
        from varsmith.api.fitting import fit_model
        from varsmith.api.settings import gather
        from varsmith.io.output import check_writable
        from varsmith.io.paths import input_paths

        settings |= {"histories": histories, "include": include or None, "segment": segment or None}
        settings |= {"max_variables": max_variables, "max_coefficients": max_coefficients, "max_pieces": max_pieces}
        settings |= {"steps_only": steps_only or None, "challengers": challengers}
        checked, access = gather(spec, tables, read, settings)
        # Adding to a spec's exclusions is safe. Replacing them could let a leaking column back in.
        more = {"exclude": [*checked.exclude, *(exclude or ())]}
        more |= {} if "challengers" in checked.model_fields_set else {"challengers": True}  # type: ignore[dict-item]
        checked = gather(checked, None, None, more)[0]
        inputs = [*input_paths(data), *access.paths, *filter(None, [spec])]
        check_writable([out / name for name in OUTPUTS], inputs)
        model = fit_model(data, checked, access)
        write_run(model, out, inputs)
    typer.echo(summary(model, out))


def write_run(model: "Model", out: Path, inputs: Sequence[Path]) -> None:
    from varsmith.io.output import write_files
    from varsmith.progress import doing
    from varsmith.report.html import render_report
    from varsmith.report.metrics import metrics_json

    doing("Writing the report")
    document = model.document
    metrics = json.dumps(metrics_json(document), indent=1, ensure_ascii=False) + "\n"
    contents = (document.to_json(), render_report(document), metrics)
    write_files({out / name: content for name, content in zip(OUTPUTS, contents, strict=True)}, inputs)


def summary(model: "Model", out: Path) -> str:
    from varsmith.report.display import plain_table

    learning = model.document.learning
    notes = [f"Left out {counted(n, 'row')}: {reason}." for reason, n in learning.samples.excluded.items()]
    columns = [f"{item.name} ({item.reason})" for item in learning.left_out]
    more = f"; and {len(columns) - _MOST_LEFT_OUT:,} more in the report" * (len(columns) > _MOST_LEFT_OUT)
    notes += [f"Not used: {'; '.join(columns[:_MOST_LEFT_OUT])}{more}."] * bool(columns)
    levels = model.findings["level"].to_list()
    notes += [f"Warning: {message}" for message in model.findings["message"][: levels.count("warning")]]
    notes += [f"The report has {counted(levels.count('note'), 'note')} to read."] * ("note" in levels)
    notes.append(f"Wrote {', '.join(OUTPUTS)} to {out}")
    challengers = [plain_table(model.challengers)] if model.challengers.height else []
    return "\n\n".join([repr(model), *challengers, "\n".join(map(printable, notes))])
