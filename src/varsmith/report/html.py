"""A saved model as one self-contained page for its validator."""

import json
from collections import defaultdict
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from varsmith.errors import counted
from varsmith.model.assessment import Assessment
from varsmith.model.document import Document
from varsmith.model.evidence import WindowChoice
from varsmith.model.formula import number_text
from varsmith.model.points import scale_of
from varsmith.model.spec import Spec
from varsmith.model.terms import Term
from varsmith.model.variables import Derived
from varsmith.model.wording import mean_formula, summary
from varsmith.progress import so_far
from varsmith.report import learning_tables, performance_tables, variable_tables, words
from varsmith.report.charts import MOST_VARIABLES, model_charts, windows_used
from varsmith.report.definitions import definition
from varsmith.report.pages import page, warnings_first
from varsmith.report.variable_charts import variable_figure
from varsmith.report.window_charts import MOST_PANELS, best_score, window_figure

_MOST_SHAPES = 100


def render_report(document: Document) -> str:
    fitted, learning, assessment = document.fitted, document.learning, document.assessment
    samples, comparison = assessment.samples, assessment.comparison
    points = scale_of(fitted) if fitted.spec.points and fitted.outcome.family.binary else None
    return page(
        "report.html",
        fitted=fitted,
        spec=fitted.spec,
        learning=learning,
        assessment=assessment,
        titles={name: performance_tables.sample_title(fitted, name) for name in samples},
        searched=any(term.searched for term in fitted.terms),
        summary=summary(fitted),
        verdict=_verdict(assessment),
        findings=warnings_first([*learning.findings, *assessment.findings]),
        anchors=variable_tables.anchors(fitted),
        charts=model_charts(document),
        headline=performance_tables.figures_table(fitted, samples, headline=True),
        figures=performance_tables.figures_table(fitted, samples),
        psi=assessment.holdout and words.decimal(assessment.development.bands.psi(assessment.holdout.bands)),
        challengers=comparison and learning_tables.challengers_table(comparison),
        gains={n: performance_tables.gains_table(fitted, assessment.score_cuts, p) for n, p in samples.items()},
        breakdowns={
            part.column: performance_tables.breakdown_table(fitted, samples, part.column)
            for part in assessment.development.breakdowns
        },
        rows=learning_tables.rows_table(fitted, learning.samples),
        folds=learning_tables.folds_table(fitted, learning.samples),
        overview=variable_tables.overview_table(document),
        intercept=number_text(fitted.intercept),
        mean_formula=mean_formula(fitted),
        points=points and f"{points.origin:.8g} - {-points.factor:.8g} * linear predictor",
        settings=learning_tables.settings_table(fitted),
        coefficients=learning_tables.coefficients_table(learning.coefficients),
        variables=_variables(document),
        histories=_histories(document),
        window_score=words.SCORES.get(learning.windows[0].score, "score") if learning.windows else "",
        left_out=learning_tables.left_out_table(learning.left_out),
        rejected=learning_tables.left_out_table(assessment.rejected),
        correlations=learning_tables.correlations_table(document),
        most_variables=MOST_VARIABLES,
        spec_lines=_spec_lines(fitted.spec),
    )


def _spec_lines(spec: Spec) -> list[str]:
    """JSON, with a line for each setting and each history."""
    text, settings = partial(json.dumps, ensure_ascii=False), []
    for name, value in spec.model_dump(mode="json", exclude_defaults=True).items():
        shown = "[\n    " + ",\n    ".join(map(text, value)) + "\n  ]" if name == "histories" else text(value)
        settings.append(f"  {text(name)}: {shown}")
    return ["{", *",\n".join(settings).split("\n"), "}"]


def _verdict(assessment: Assessment) -> list[str]:
    """The main figure and what the challengers say, in a sentence each."""
    measure, holdout = assessment.measure, assessment.holdout
    sample = holdout or assessment.development
    if (main := sample.figures.get(measure)) is None:
        return [f"The outcome never varies in the {counted(sample.rows, 'row')} that would judge the model."]
    where = "that the fit never saw" if holdout else "that it was fitted to"
    text = f"On the {counted(sample.rows, 'row')} {where}, {words.measured(measure, main)}"
    if holdout and (before := assessment.development.figures.get(measure)):
        text += f", against {words.figure(measure, before.value)} in development"
    sentences = [f"{text}."]
    if assessment.comparison:
        rivals = assessment.comparison.challengers
        better = [rival for rival in rivals if (rival.difference.interval()[0] or 0) > 0]
        if better:
            lead = words.figure(measure, max(rival.difference.value for rival in better))
            does = "is clearly better, by" if len(better) == 1 else "are clearly better, by up to"
            sentences.append(f"{len(better)} of {len(rivals)} challengers {does} {lead}.")
        else:
            sentences.append(f"None of {len(rivals)} challengers is clearly better.")
    return sentences


def _variables(document: Document) -> list[dict[str, Any]]:
    fitted, terms = document.fitted, {term.name: term for term in document.fitted.terms}
    choices = {choice.name: choice for choice in document.learning.windows}
    families = {name: family for (family, _), name in windows_used(fitted).items()}
    sections = []
    for rank, (name, share) in enumerate(document.assessment.importance.items()):
        term, lines = terms[name], definition(fitted, terms[name])
        choice = choices.get(families.get(name, ""))
        if choice and isinstance(term.variable, Derived) and len(choice.windows) > 1:
            verdict = choice.verdict[0].lower() + choice.verdict[1:]
            lines["Window"] = [f"{counted(term.variable.window, choice.period)}. Scanned on its own: {verdict}"]
        sections.append(
            {
                "name": name,
                "meaning": fitted.catalogue.words(term.variable) if isinstance(term.variable, Derived) else "",
                "importance": words.percent(share),
                "searched": term.searched,
                "definition": lines,
                "chart": partial(_shape, document, term) if rank < _MOST_SHAPES else None,
                "pieces": variable_tables.pieces_table(document, term),
            }
        )
    return sections


def _shape(document: Document, term: Term) -> Figure:
    so_far(f"the chart of {term.name}")
    return variable_figure(document, term)


def _histories(document: Document) -> list[dict[str, Any]]:
    """Every family is tabled. Charts go to those in the model, and then to the strongest."""
    used = windows_used(document.fitted)
    in_model = {family for family, _ in used}
    ranked = sorted(document.learning.windows, key=lambda choice: (choice.name not in in_model, -best_score(choice)))
    drawn = {choice.name for choice in [c for c in ranked if len(c.windows) > 1][:MOST_PANELS]}
    by_history: dict[str, list[WindowChoice]] = defaultdict(list)
    for choice in document.learning.windows:
        by_history[choice.history].append(choice)
    return [
        {
            "name": history,
            "period": choices[0].period,
            "chart": window_figure(own, used) if (own := [c for c in choices if c.name in drawn]) else None,
            "families": learning_tables.families_table(choices, used),
            "windows": learning_tables.windows_tables(choices),
        }
        for history, choices in by_history.items()
    ]
