"""What the columns of a design make of its movies: conditions, two factors, or doses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cellmotion.core.conditions import column_key
from cellmotion.core.errors import InputError
from cellmotion.core.notices import notify
from cellmotion.study.design import OF_THE_ANALYSIS
from cellmotion.study.doses import FEWEST_DOSES, parsed_doses
from cellmotion.study.factors import check_crossed
from cellmotion.study.samples import Sample

CONTROLS = ("control", "ctrl", "ctl", "untreated", "vehicle", "dmso", "wild type", "wildtype", "wt")
_NOTHING = (*CONTROLS, "none", "no", "0", "-")
_VEHICLES = ("vehicle", "dmso")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "name", "movie")


@dataclass(frozen=True)
class Layout:
    conditions: list[str]
    """The reference first."""
    factors: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each condition, its level of each factor."""
    series: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each drug, its conditions and their doses."""
    dose_unit: str = ""


def laid_out(
    samples: list[Sample], factors: Sequence[str], dose: str | None, reference: str | None
) -> tuple[list[Sample], Layout]:
    """The samples, each with the condition that its columns give it."""
    used = [column_key(name) for name in (*factors, *([dose] if dose else []))]
    _mention_unused(samples, used)
    cells = [tuple(_cell(sample, name) for name in used) for sample in samples]
    if dose:
        names, layout = _dose_series([one.condition for one in samples], [own[0] for own in cells])
    elif factors:
        names = [", ".join(own) for own in cells]
        levels = dict(zip(names, cells, strict=True))
        check_crossed(factors, levels)
        untreated = max(levels, key=lambda name: sum(level.casefold() in _NOTHING for level in levels[name]))
        layout = Layout(list(dict.fromkeys([untreated, *names])), tuple(factors), levels)
    else:
        names = [one.condition for one in samples]
        layout = Layout(list(dict.fromkeys([name for name in names if name.casefold() in CONTROLS][:1] + names)))
    if reference:
        if not (first := [name for name in layout.conditions if name.casefold() == reference.casefold()]):
            raise InputError(f"There is no condition '{reference}'. Choose from: {'; '.join(layout.conditions)}.")
        layout = replace(layout, conditions=list(dict.fromkeys(first + layout.conditions)))
    return [replace(one, condition=name) for one, name in zip(samples, names, strict=True)], layout


def _cell(sample: Sample, column: str) -> str:
    cells = {"condition": sample.condition} | sample.labels
    if not cells.get(column):
        others = ", ".join(name for name in cells if cells[name]) or "none"
        raise InputError(
            f"The design has no {column} for {sample.name}. Fill it in. That row's other columns: {others}."
        )
    return cells[column]


def _mention_unused(samples: list[Sample], used: list[str]) -> None:
    for column in dict.fromkeys(name for sample in samples for name in sample.labels):
        values = {sample.labels.get(column) for sample in samples}
        if column not in (*used, *OF_THE_ANALYSIS, *_REMARKS) and len(values) > 1:
            notify(
                f"The design's column '{column}' varies and is not used: movies that differ only in it are pooled. To "
                "test it, name it in `factors`, or as `dose`."
            )


def _dose_series(conditions: list[str], texts: list[str]) -> tuple[list[str], Layout]:
    """A condition with doses of its own is a drug, and has its own curve. One with none but 0 is the control of all."""
    # A vehicle's own concentration is no dose of the drug.
    texts = ["0" if name.casefold() in _VEHICLES else text for name, text in zip(conditions, texts, strict=True)]
    numbers, unit = parsed_doses(dict.fromkeys(texts), CONTROLS)
    doses, own = [numbers[text] for text in texts], {name: set[float]() for name in conditions}
    for name, dose in zip(conditions, doses, strict=True):
        own[name].add(dose)
    drugs = [name for name in own if max(own[name]) > 0]
    is_one = len(drugs) < 2 or all(len(own[name]) == 1 for name in drugs)
    owners = ["" if is_one or name not in drugs else name for name in conditions]
    names = [f"{owner} {dose:g} {unit}".strip() for owner, dose in zip(owners, doses, strict=True)]
    rank = {name: (bool(name), name.casefold() not in CONTROLS, k) for k, name in enumerate(dict.fromkeys(owners))}
    ordered = sorted(zip(owners, doses, names, strict=True), key=lambda one: (rank[one[0]], one[1]))
    series = {
        drug: {name: dose for owner, dose, name in ordered if owner in ("", drug)}
        for drug in ([""] if is_one else drugs)
    }
    if max(len(set(one.values())) for one in series.values()) < FEWEST_DOSES:
        raise InputError(
            f"A curve needs {FEWEST_DOSES} doses, with 0. For fewer, leave out `dose`, and name them as conditions."
        )
    return names, Layout(list(dict.fromkeys(name for _, _, name in ordered)), series=series, dose_unit=unit)
