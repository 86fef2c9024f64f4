"""Which channels of a movie to look for cells in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmotion.detection.mapping import find_cells
from cellmotion.detection.survey import Sighting
from cellmotion.detection.trust import LEAST_TRUST
from cellmotion.network.model import Model, bundled_model
from cellmotion.network.prepare import flatten, resize, zoomed_shape

_ALIKE = 0.97  # the correlation above which two channels are one picture, as in a grey image saved in colour
_LARGEST_SIDE = 40  # cell widths: how much of a frame the cells are counted in
_NUCLEI_BONUS = 1.6  # nuclei are easier to tell apart and to follow, so they win unless they mark far fewer cells
_FOCUS_WIDTH, _MOST_FOCI = 0.4, 30  # of a nucleus's width, and in a nucleus
_LEAK = 0.12  # of the strongest channel: compressing a colour picture leaks that much into the others
_MIXTURE_GAIN = 1.08  # a second channel must add this many cells to be worth its noise


@dataclass(frozen=True)
class ChannelChoice:
    weights: np.ndarray
    sighting: Sighting
    count: float
    """Of sure cells."""

    @property
    def merit(self) -> float:
        like_nuclei = self.sighting.shares.get("bright nuclei", 0)  # when whole cells are asked for
        return self.count * (_NUCLEI_BONUS if self.sighting.kind == "bright nuclei" else 1 - like_nuclei)


def mixed(channels: np.ndarray, weights: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """One grey image: the weighted sum of the channels."""
    first, *others = (np.float32(weight) * channel for weight, channel in zip(weights, channels, strict=True) if weight)
    return np.asarray(sum(others, first), np.float32)


def choose_channels(
    samples: list[np.ndarray], survey: Callable[[list[np.ndarray]], Sighting], own: Model | None, threads: int
) -> ChannelChoice:
    """The channel that shows the most sure cells, or a sum of those with nuclei where each marks some, as in FUCCI.

    They are counted by the user's `own` model, if there is one.
    """
    pictures = _distinct_pictures(samples)
    if len(pictures) == 1:
        return ChannelChoice(pictures[0], survey([mixed(sample, pictures[0]) for sample in samples]), 0)

    def tried(weights: np.ndarray, sighting: Sighting | None = None) -> ChannelChoice:
        images = [mixed(sample, weights) for sample in samples]
        sighting = sighting or survey(images)
        return ChannelChoice(weights, sighting, sum(_sure_cells(image, sighting, own, threads) for image in images))

    singles = sorted(map(tried, pictures), key=lambda choice: -choice.merit)
    nuclear = [choice for choice in singles if choice.sighting.kind == "bright nuclei" and choice.count]
    foci = [id(one) for one in singles if any(_are_foci_in(one, other) for other in nuclear)]
    singles, nuclear = ([one for one in choices if id(one) not in foci] for choices in (singles, nuclear))
    if nuclear:
        best, *others = nuclear
        weights = best.weights / _contrast(samples, best)
        for other in (one for one in others if 0.6 < one.sighting.diameter / best.sighting.diameter < 1.6):
            more = weights + other.weights / _contrast(samples, other)
            if (together := tried(more / more.sum(), best.sighting)).count > _MIXTURE_GAIN * best.count:
                best, weights = together, more
        singles.append(best)
    return max(singles, key=lambda choice: choice.merit)


def _are_foci_in(spots: ChannelChoice, nuclei: ChannelChoice) -> bool:
    """Far narrower than nuclei, and more of them, as foci of DNA damage are. No whole cell is narrower at all."""
    widest = _FOCUS_WIDTH if spots.sighting.finds == "nuclei" else 0.8
    is_narrow = spots.sighting.diameter < widest * nuclei.sighting.diameter
    return is_narrow and spots.count > 1.2 * nuclei.count and nuclei.count > max(2, spots.count / _MOST_FOCI)


def _distinct_pictures(samples: list[np.ndarray]) -> list[np.ndarray]:
    """The weights of each channel that is not blank, with those that show the same picture averaged."""
    pixels = np.concatenate([sample[:, ::3, ::3].reshape(len(sample), -1) for sample in samples], axis=1)
    groups: list[list[int]] = []
    spread = pixels.std(axis=1, dtype=np.float64)
    # Compression leaks a faint copy of the others into an empty channel of an 8-bit picture.
    for k in np.flatnonzero(
        spread > (_LEAK * spread.max() if pixels.dtype == np.uint8 and len(pixels) == 3 else 0)
    ).tolist():
        twins = [group for group in groups if np.corrcoef(pixels[group[0]], pixels[k])[0, 1] > _ALIKE]
        if twins:
            twins[0].append(k)
        else:
            groups.append([k])
    return [np.isin(range(len(pixels)), group) / len(group) for group in groups or [[0]]]


def _sure_cells(image: np.ndarray, sighting: Sighting, own: Model | None, threads: int) -> float:
    """In the whole image, as judged from its middle."""
    cut = np.maximum((np.array(image.shape) - round(_LARGEST_SIDE * max(sighting.diameter, 24))) // 2, 0)
    part = image[None, cut[0] : len(image) - cut[0], cut[1] : image.shape[1] - cut[1]]
    found = find_cells(
        own or bundled_model(sighting.finds), part, sighting.diameter, sighting.dark, 0.5, threads=threads
    )
    return float((found.measured["score"] ** 4).sum() * image.size / part.size * min(found.trust / LEAST_TRUST, 1) ** 4)


def _contrast(samples: list[np.ndarray], choice: ChannelChoice) -> float:
    shape = zoomed_shape(samples[0].shape[1:], min(16 / choice.sighting.diameter, 1))
    return max(flatten(resize(mixed(sample, choice.weights), shape))[1] for sample in samples)
