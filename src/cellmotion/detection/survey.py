"""What kind of cells some images show, and how wide they are, judged by the networks themselves.

The network for whole cells also knows nuclei, and says which it sees. It looks at the busiest patch at each width on
a ladder. The best few widths get a closer look, also by the network for nuclei, and the reading with the most sure
cells and the least left unexplained wins.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cellmotion.core.vectors import weighted_median
from cellmotion.detection.candidates import Candidates, are_free_ovals
from cellmotion.detection.trust import trust
from cellmotion.network.maps import KIND, KINDS, Kind
from cellmotion.network.model import bundled_model
from cellmotion.network.prepare import compress, relative, resize, zoomed_shape

_LADDER = tuple(8 * 1.55**k for k in range(8))  # 8 to 172 px; the network knows cells from half to twice its size
_FIRST_PATCH, _LATER_PATCH = 160 / 24, 256 / 24  # in cell widths
_RIVAL = 0.25  # a reading with this share of the best one's merit gets a closer look
_SURE = 12  # the power of its score by which a candidate counts
_BEYOND_THE_PATCH = 0.15  # the power of the image's area over the patch's; 1 would take the busiest patch as typical
_AS_EXPECTED, _DISTINCT, _SETTLED = 0.4, 0.35, 0.1  # differences in the logarithm of a width
_LIKE_NUCLEI = 0.85  # the chance that what the network calls bright cells are dim or crowded nuclei
_SPARSE = 3  # stained nuclei lie far apart, so their patches are this many times as wide
_MOSTLY = 0.65  # of the cells; if more are free ovals, they are nuclei
_NUCLEUS_IN_CELL = 3  # a flat cell in a smear is at least this many times as wide as its nucleus
_NARROWEST, _WIDEST, _USUAL_WIDTH = 4.0, 300.0, 16.0
_NO_MERIT, _CLEAR_MERIT = 0.03, 6.0


@dataclass(frozen=True)
class Sighting:
    """What the cells were taken to be."""

    kind: Kind
    diameter: float
    merit: float = 0.0
    """About how many sure cells of that width a patch holds, times the trust in it."""
    shares: dict[Kind, float] = field(default_factory=dict)
    """Of those cells, how many look like each kind to the network for whole cells."""
    scaled_for: float = 0.0
    """The width that the patches were scaled for."""

    @property
    def finds(self) -> Literal["nuclei", "cells"]:
        return "nuclei" if self.kind.endswith("nuclei") else "cells"

    @property
    def dark(self) -> bool:
        return self.kind == "dark nuclei"


def survey(
    images: list[np.ndarray], kinds: Collection[Kind] = KINDS, diameter: float | None = None, threads: int = 1
) -> Sighting:
    """The best reading among `kinds`. A `diameter` that is given is kept."""
    if diameter is not None and len(kinds) == 1:
        return Sighting(next(iter(kinds)), diameter)
    surveyor = _Surveyor([_Frame(image) for image in images], threads)
    if diameter is not None:
        return replace(_best(surveyor.readings(diameter, kinds)), diameter=diameter)
    ladder = surveyor.ladder()
    best = _best([reading for width in _likely_widths(ladder, kinds) for reading in surveyor.readings(width, kinds)])
    if best.merit < _NO_MERIT:  # most likely an empty field
        return Sighting(next(iter(kinds)), _USUAL_WIDTH)
    if "dark nuclei" in kinds:
        best = surveyor.nuclei_within(best, ladder)
    for _ in range(3):
        if _apart(best.scaled_for, best.diameter) > _SETTLED:
            best = surveyor.look(best.diameter, best.kind)
    return replace(best, diameter=round(best.diameter, 1))


def _best(readings: list[Sighting]) -> Sighting:
    return max(readings, key=lambda seen: seen.merit)


def _likely_widths(ladder: list[Sighting], kinds: Collection[Kind]) -> list[float]:
    """A few that differ. Where no width shows many sure cells, the weaker ones are worth a look too."""
    merits = [seen.merit * (0.1 + sum(seen.shares[kind] for kind in kinds)) for seen in ladder]
    widths: list[float] = []
    for k in np.argsort(merits, kind="stable")[::-1]:
        is_new = all(_apart(ladder[k].diameter, width) > _DISTINCT for width in widths)
        if is_new and merits[k] >= _RIVAL * max(merits) * min(max(merits) / _CLEAR_MERIT, 1) ** 2:
            widths.append(ladder[k].diameter)
    return widths[:4]


def _apart(a: float, b: float) -> float:
    return abs(float(np.log(a / b)))


class _Frame:
    """An image, and where in it something is to be seen."""

    def __init__(self, image: np.ndarray) -> None:
        self.image, self.shrunk = image, max(max(image.shape) / 256, 2)
        self.small = resize(image, zoomed_shape(image.shape, 1 / self.shrunk))

    def detail(self, width: float) -> np.ndarray:
        """The strength of what is about as wide as a cell, or a few times narrower."""
        from scipy.ndimage import uniform_filter

        size = max(round(width / self.shrunk), 2)
        fine, coarse = (uniform_filter(self.small, one, mode="nearest") for one in (size // 3 | 1, size | 1))
        return np.asarray(np.abs(fine - coarse))

    def busiest(self, width: float, side: float) -> np.ndarray:
        """A square patch of `side` cell widths, or as much of it as the image has."""
        from scipy.ndimage import uniform_filter

        size = np.minimum(round(side * width), self.image.shape)
        if tuple(size) == self.image.shape:
            return self.image
        detail = self.detail(width)
        # Capped, so that one glaring object counts for no more than a cell.
        activity = np.minimum(detail, np.quantile(detail[::2, ::2], 0.995)) ** 2
        busy = uniform_filter(activity, max(int(size.max() / self.shrunk * 0.8), 1), mode="constant")
        middle = (np.array(np.unravel_index(np.argmax(busy), busy.shape)) + 0.5) * self.shrunk
        top, left = np.clip(middle - size / 2, 0, self.image.shape - size).astype(int)
        return self.image[top : top + size[0], left : left + size[1]]


@dataclass(frozen=True)
class _Surveyor:
    frames: list[_Frame]
    threads: int

    def ladder(self) -> list[Sighting]:
        """A quick look at each width, in the frame with the most detail."""
        frame = max(self.frames, key=lambda one: one.detail(_USUAL_WIDTH).std())
        rungs = [width for width in _LADDER if width <= max(min(frame.image.shape), _LADDER[0])]
        return [replace(self, frames=[frame]).look(width, side=_FIRST_PATCH) for width in rungs]

    def readings(self, width: float, kinds: Collection[Kind]) -> list[Sighting]:
        """Each kind that cells of about this width may be, with its merit in proportion to that chance."""
        seen = self.look(width)
        shares = seen.shares
        chances: dict[Kind, float] = dict.fromkeys(KINDS, shares["cells in transmitted light"] + shares["bright cells"])
        chances["bright nuclei"] = shares["bright nuclei"] + _LIKE_NUCLEI * shares["bright cells"]
        chances["dark nuclei"] = shares["dark nuclei"]
        readings, likeliest = [], max(chances[kind] for kind in kinds)
        for kind in sorted(kinds, key=lambda kind: -shares[kind]):
            if chances[kind] >= _RIVAL * likeliest:
                own = self.look(width, kind) if kind.endswith("nuclei") else replace(seen, kind=kind)
                readings.append(replace(own, merit=own.merit * (chances[kind] / likeliest if likeliest else 1)))
        return readings

    def nuclei_within(self, best: Sighting, ladder: list[Sighting]) -> Sighting:
        """In a stained smear, whole cells are dark patches too. Their nuclei are what is counted and followed."""
        inner = [seen for seen in ladder if seen.dark and seen.diameter < best.diameter / _NUCLEUS_IN_CELL]
        if not inner or "bright" in best.kind or _best(inner).merit < _NO_MERIT:
            return best
        are_patches = best.dark or self.look(best.diameter, "dark nuclei").merit > best.merit / 2
        nuclei = _best([self.look(seen.diameter, "dark nuclei") for seen in inner if seen.merit >= _NO_MERIT])
        return nuclei if are_patches and nuclei.merit > _NO_MERIT * best.merit else best

    def look(self, width: float, kind: Kind | None = None, side: float = _LATER_PATCH) -> Sighting:
        """What is seen with cells of this `width` at a network's own size: that for the `kind`, or for whole cells."""
        assumed = Sighting(kind or "bright cells", width)
        model, seen, trusts = bundled_model(assumed.finds), [], []
        expected = model.card.network_diameter
        assert expected
        for frame in self.frames:
            patch = frame.busiest(width, side * (_SPARSE if assumed.dark else 1))
            brightness = relative(patch[None], assumed.finds, expected / width, assumed.dark)
            found = Candidates.of(model, compress(brightness, assumed.finds), self.threads)
            seen.append(found)
            trusts.append(
                trust(found, brightness, assumed.finds) * (frame.image.size / patch.size) ** _BEYOND_THE_PATCH
            )
        ratio = np.concatenate([one.regions.width for one in seen]).clip(1) / expected
        score = np.concatenate([one.score for one in seen])
        votes = np.minimum(ratio, 1.5) * score**_SURE * np.exp(-0.5 * (np.log(ratio) / _AS_EXPECTED) ** 2)
        merit = float(votes @ np.repeat(trusts, [len(one.score) for one in seen])) / len(self.frames)
        merit /= _SPARSE if assumed.dark and patch.size < frame.image.size else 1
        typical = width * weighted_median(ratio, score**2 * ratio) if score.any() else width
        shares = {} if assumed.finds == "nuclei" else _shares(seen, votes)
        return Sighting(
            kind or max(KINDS, key=shares.__getitem__),
            float(np.clip(typical, _NARROWEST, _WIDEST)),
            merit,
            shares,
            width,
        )


def _shares(seen: list[Candidates], votes: np.ndarray) -> dict[Kind, float]:
    logits = np.concatenate([one.maps[KIND][:, *one.regions.summit.T] for one in seen], axis=1)
    is_oval = np.concatenate([are_free_ovals(one.regions) for one in seen])
    odds = np.exp(logits.clip(-30, 30))
    counts = (odds / odds.sum(axis=0)) @ votes + 1e-9
    shares = dict(zip(KINDS, (counts / counts.sum()).tolist(), strict=True))
    if votes @ is_oval > _MOSTLY * votes.sum():  # the network alone often takes smooth nuclei for stained cells
        shares["bright nuclei"], shares["bright cells"] = shares["bright nuclei"] + shares["bright cells"], 0.0
    return shares
