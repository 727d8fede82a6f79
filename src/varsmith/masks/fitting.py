"""From candidates to terms: search for whatever the analyst left open, then fit on every row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from varsmith.engines.study import Rows, Sample, Study
from varsmith.errors import VarsmithError, listing, quote, unknown
from varsmith.masks.final import Final, fit_layouts
from varsmith.masks.layout import Layout, given_parts, searched_parts
from varsmith.masks.rounds import Rounds
from varsmith.masks.search import search
from varsmith.masks.slots import Slotted, as_labels
from varsmith.model import limits
from varsmith.model.evaluate import Program
from varsmith.model.evidence import Finding, Search
from varsmith.model.variables import Derived
from varsmith.model.wording import amount_text
from varsmith.progress import doing
from varsmith.stats.arrays import Floats
from varsmith.stats.folds import Folds


def fit_masks(
    study: Study, sample: Sample, candidates: Sequence[Slotted], handicaps: Floats, folds: Folds
) -> tuple[Final, Search | None]:
    """`handicaps` has a row for each round of `folds` and then one for the whole sample, as `Path` takes them."""
    spec, structure = study.spec, None
    asked = [v for v, candidate in enumerate(candidates) if candidate.mask.required]
    if spec.max_variables and len(asked) > spec.max_variables:
        names = listing(candidates[v].variable.name for v in asked)
        raise VarsmithError(f"max_variables is {spec.max_variables}, but {names} are all given masks or forced in.")
    used = set(asked)
    if not all(candidate.mask.given for candidate in candidates):
        structure = search(Rounds(candidates, handicaps, sample, replace(folds, cell=sample.cell), study.family), spec)
        used |= set(structure.atoms.variable[structure.active[structure.pruned.leader >= 0]].tolist())

    doing("Fitting the coefficients")
    categories = _categories(study, sample, [candidates[v] for v in sorted(used) if candidates[v].groups])
    layouts = []
    for v in sorted(used):
        candidate = candidates[v]
        labels = categories.get(candidate.variable.name, [])
        if structure is None or candidate.mask.given:
            _require_groups(candidate, labels)
            layouts.append(Layout(candidate, given_parts(candidate, labels), labels))
        else:
            layouts.append(Layout(candidate, searched_parts(structure, v, labels), labels))
    final = fit_layouts(study, sample, layouts)
    size = 1 + sum(term.n_coefficients for term in final.terms)
    if spec.max_coefficients and size > spec.max_coefficients:
        raise VarsmithError(
            f"With its given masks and special codes the model has {size} coefficients, and max_coefficients is"
            f" {spec.max_coefficients}. Raise it."
        )
    in_model = {term.name for term in final.terms}
    far = [
        _far_off(c)
        for c in candidates
        if c.edges and c.edges.far and (c.variable.name in in_model or not isinstance(c.variable, Derived))
    ]
    return replace(final, findings=final.findings + far), structure.record if structure else None


def _categories(study: Study, sample: Sample, candidates: Sequence[Slotted]) -> dict[str, list[str]]:
    """Each one's categories in all the development rows, some of which a sample may lack."""
    names, program = [c.variable.name for c in candidates], Program([c.definition.value for c in candidates])

    def visit(rows: Rows) -> list[Counter[str]]:
        return [Counter(as_labels(values).distinct) for values in program.run(rows.columns)]

    found = visit(sample) if sample.complete or not names else study.total(visit, program.columns)
    for name, labels in zip(names, found, strict=True):
        limits.refuse_above(len(labels), 10 * limits.CATEGORIES, f"categories in {quote(name)}", "Exclude it.")
    return dict(zip(names, map(sorted, found), strict=True))


def _require_groups(candidate: Slotted, labels: list[str]) -> None:
    """A group may name a category that no row has, unless that could be a misspelling of one that is left over."""
    groups, seen = candidate.groups[:-1], set(labels)
    left_over = seen.difference(*groups)
    for group in groups:
        absent = [label for label in group if label not in seen]
        if absent and (left_over or absent == group):
            raise unknown("category", absent[0], labels, f"of {quote(candidate.variable.name)} in the development rows")


def _far_off(candidate: Slotted) -> Finding:
    name, values = candidate.variable.name, candidate.edges.far if candidate.edges else ()
    message = (
        f"{quote(name)} has values far from the rest, such as {' and '.join(map(amount_text, values))}. They are kept"
        " out of its slopes. If they are codes, declare them as special."
    )
    return Finding(level="note", kind="far_values", variable=name, message=message)
