"""What `auto` learns from a movie, as a thing that can be saved and used on other movies."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, is_dataclass
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

import numpy as np

from cellmotion.core import units
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import PathLike, existing, write_text
from cellmotion.linking.auto.factors import Factors
from cellmotion.linking.auto.features import FeatureSet
from cellmotion.linking.auto.mitosis import Mitosis

if TYPE_CHECKING:
    from cellmotion.core.detections import Detections

FORMAT, FORMAT_VERSION = "cellmotion link model", 1
MOST_BYTES = 2**20
_SAME_INTERVAL = 0.2


@dataclass(frozen=True, repr=False)
class LinkModel(Displayed):
    """How the cells of a movie move, look, appear, end and divide. docs/link-model.md has the equations.

    `run` saves one as link_model.json, and `link` as `save_link_model`. Give it as `link_model` to link other movies
    by the same rules, which must have the same frame interval.

    Examples
    --------
    >>> LinkModel.load("results/link_model.json")  # doctest: +SKIP
    <LinkModel: steps of 2.1 µm in 2D, with light and brightness>
    """

    factors: Factors
    feature_set: FeatureSet
    unit: float
    """The length that is 1 in `factors`."""
    length_unit: str
    interval: float
    """The time that is 1."""
    time_unit: str
    mitosis: Mitosis | None = None
    """How divisions look, if it was learned from pixels."""

    @property
    def ndim(self) -> int:
        return len(self.factors.motion.resting.aspect)

    def _headline(self) -> str:
        features = f", with {' and '.join(self.feature_set.names)}" if self.feature_set.names else ""
        return f"steps of {self.factors.motion.typical * self.unit:.2g} {self.length_unit} in {self.ndim}D{features}"

    def save(self, path: PathLike) -> None:
        """As JSON, in which every coefficient stands under its name."""
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        write_text(path, json.dumps(content, indent=1, default=_listed, ensure_ascii=False))

    @classmethod
    def load(cls, source: LinkModel | PathLike) -> LinkModel:
        """Read what `save` wrote."""
        if isinstance(source, LinkModel):
            return source
        path, remedy = existing(source), "Give the link_model.json of a run, or what `save_link_model` wrote."
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is not a link model. {remedy}")
        with reading(path, remedy):
            content = json.loads(path.read_bytes())
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise InputError(f"{path} is not a link model. {remedy}")
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer cellmotion. Upgrade to open it.")
            model: LinkModel = _built(cls, content)
            return model

    def unit_for(self, points: Detections, tick: int) -> float:
        """`unit` in the points' length unit. Points of another kind of movie are refused."""
        calibration, remedy = points.calibration, "Leave out `link_model`, so that one is learned from this movie."
        if points.ndim != self.ndim:
            raise InputError(f"The link model is {self.ndim}D and the points are {points.ndim}D. {remedy}")
        for ours, theirs, plain in (
            (self.length_unit, calibration.length_unit, units.PIXEL),
            (self.time_unit, calibration.time_unit, units.FRAME),
        ):
            if (ours == plain) != (theirs == plain):
                raise InputError(f"The link model is in {ours} and the points are in {theirs}. Calibrate both alike.")
        interval = self.interval * units.factor(self.time_unit, calibration.time_unit)
        if abs(np.log((own := tick * points.clock.interval) / interval)) > _SAME_INTERVAL:
            raise InputError(
                f"The link model is for frames {interval:.3g} {calibration.time_unit} apart, "
                f"and these are {own:.3g} apart. {remedy}"
            )
        return self.unit * units.factor(self.length_unit, calibration.length_unit)


def _listed(array: np.ndarray) -> Any:
    return array.tolist() if array.size else {"empty": array.shape}


def _built(kind: Any, value: Any) -> Any:
    """A value of an annotated type, from what JSON holds of it."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # only ever with None
        return None if value is None else _built(arguments[0], value)
    if is_dataclass(kind):
        return kind(**{name: _built(own, value[name]) for name, own in get_type_hints(kind).items()})  # type: ignore[operator]
    if origin is dict:
        return {name: _built(arguments[1], item) for name, item in value.items()}
    if kind is np.ndarray and isinstance(value, dict):
        return np.zeros(0).reshape(value["empty"])
    if kind in (float, np.ndarray) and not np.isfinite(np.array(value, float)).all():
        raise ValueError("a number is missing")
    return np.array(value, float) if kind is np.ndarray else (origin or kind)(value)
