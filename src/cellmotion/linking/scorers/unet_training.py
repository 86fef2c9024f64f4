"""Training the unet scorer on tracked movies. The tracks may cover only some of the cells."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels.scenes import Scenes
from cellmotion.linking.scorers.unet import CROP, crops, prepared
from cellmotion.network.architecture import Architecture
from cellmotion.network.model import Model, ModelCard, require_training
from cellmotion.network.tiling import to_probability

if TYPE_CHECKING:
    from cellmotion.network.optimise import Batch

FEWEST_LINKS = 30
MOST_LINKS = 12_000
_BATCH = 32
_HELD_OUT = 0.1
_ARCHITECTURE = Architecture(inputs=4, outputs=1, widths=(16, 32, 48))


def train_scorer(
    movies: list[tuple[Tracks, Evidence]], deadline: float, steps: float, threads: int, seed: int
) -> Model:
    """`deadline` is by `time.monotonic`. The card's score is how often the last tenth of links is chosen rightly."""
    require_training()
    from cellmotion.network.export import to_model, with_card
    from cellmotion.network.optimise import Schedule, optimise, starting_network, torch_threads

    rng = np.random.default_rng(seed)
    linked = [_TrackedMovie(tracks.observed(), evidence) for tracks, evidence in movies]
    lengths = np.concatenate([one.lengths for one in linked])
    if len(lengths) < FEWEST_LINKS:
        raise InputError(f"The tracks have only {len(lengths)} links. Give at least {FEWEST_LINKS}, better 1,000.")
    # The crop must hold the longest usual step, and the cell at its end.
    step = round(max(1.5 * float(np.quantile(lengths, 0.99)) / (CROP // 2), 1.0), 2)
    samples = [sample for one in linked for sample in one.samples(step, MOST_LINKS / len(lengths), rng)]
    inputs, labels, wanted = (np.concatenate(part) for part in zip(*samples, strict=True))
    split = int((1 - _HELD_OUT) * len(inputs))
    with torch_threads(threads):
        network = starting_network(_ARCHITECTURE, None, seed)
        schedule = Schedule(3e-3, max(deadline - time.monotonic() - 1, 1), steps)
        for _ in optimise(network, _batches(inputs[:split], wanted[:split], rng), schedule):
            pass
        model = to_model(network, ModelCard(finds="links", crop_step=step, trained_on=f"{split} links"))
    right = [
        _picks_rightly(model, *sample) for sample in zip(inputs[split:], labels[split:], wanted[split:], strict=True)
    ]
    scores = {"accuracy": round(float(np.mean(right)), 4), "held_out_links": len(right)}
    return with_card(model.content, model.card.replace(scores=scores))


class _TrackedMovie:
    """One movie's links between successive frames."""

    def __init__(self, tracks: Tracks, evidence: Evidence) -> None:
        if tracks.ndim != 2:
            raise InputError("The unet scorer is for 2D, and these tracks are 3D.")
        points = Detections(frame=tracks.frame, position=tracks.position, measured=tracks.measured, **tracks._shared())
        row = np.argsort(points.id)
        source, target = (row[end] for end in tracks.links)
        direct = points.frame[target] == points.frame[source] + 1
        self.scenes, self.source, self.target = (
            Scenes(points, evidence, "The unet scorer"),
            source[direct],
            target[direct],
        )
        self.lengths = np.linalg.norm(
            (points.position[self.target] - points.position[self.source]) / self.scenes.pixel, axis=1
        )

    def samples(self, step: float, share: float, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
        """Inputs, labels and the successors' pixels, for about `share` of the seeds."""
        for frame, links in zip(*groups(self.scenes.points.frame[self.source]), strict=True):
            before, after = self.scenes[int(frame)], self.scenes[int(frame) + 1]
            source, target = self.source[links] - before.first, self.target[links] - after.first
            seeds = np.unique(source)
            seeds = seeds[rng.random(len(seeds)) < share]
            inputs, labels = crops(before, after, (prepared(before), prepared(after)), seeds, step)
            wanted = np.zeros(labels.shape, bool)
            for k, label in enumerate(before.label[seeds]):
                wanted[k] = np.isin(labels[k], after.label[target[before.label[source] == label]]) & (labels[k] > 0)
            yield inputs.astype(np.float16), labels.astype(np.uint16), wanted


def _batches(inputs: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
    while True:
        rows = rng.integers(len(inputs), size=_BATCH)
        batch = np.concatenate([inputs[rows], wanted[rows, None]], axis=1, dtype=np.float32)
        batch = np.flip(batch, tuple(axis for axis in (2, 3) if rng.random() < 0.5))
        batch = batch.swapaxes(2, 3) if rng.random() < 0.5 else batch
        # Only pixels of cells are ever scored, so only they are taught.
        yield batch[:, :4].copy(), batch[:, 4:].copy(), batch[:, 2:3].copy()


def _picks_rightly(model: Model, inputs: np.ndarray, labels: np.ndarray, wanted: np.ndarray) -> bool:
    marked = model.run(inputs[None].astype(np.float32))[0, 0]
    to_probability(marked)
    means = np.bincount(labels.ravel(), marked.ravel()) / np.maximum(np.bincount(labels.ravel()), 1)
    return len(means) > 1 and bool(wanted[labels == 1 + np.argmax(means[1:])].any())
