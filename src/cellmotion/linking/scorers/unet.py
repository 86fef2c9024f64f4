"""The DeLTA-style score: a U-Net marks where one seed cell has gone (Yiu 2022, 2.2)."""

from typing import ClassVar

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.paths import ModelInput
from cellmotion.core.settings import setting
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels.scenes import Scene, Scenes, score_by_frames
from cellmotion.linking.scorers.base import Scorer
from cellmotion.network.model import load_model
from cellmotion.network.prepare import prepare
from cellmotion.network.tiling import to_probability

CROP = 64
_BATCH = 64


class UNetScorer(Scorer):
    """A candidate's score is the mean of the network's map over its mask. Both daughters can score high."""

    name = "unet"
    zero_forbids = False
    thresholds: ClassVar = {"cut_threshold": 0.95, "merge_threshold": 0.98, "option_threshold": 0.05}
    scorer_model: ModelInput | None = setting(None, "A model from `cm.train` with `target='links'`.")

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        if self.scorer_model is None:
            raise InputError(
                "The unet scorer needs `scorer_model`. Make one from a tracked movie, or from the output of synth, "
                "by `cm.train` with `target='links'` and `masks`."
            )
        model = load_model(self.scorer_model, "links")
        scenes = Scenes(graph.detections, evidence, "The unet scorer")
        if graph.detections.ndim != 2:
            raise InputError("The unet scorer is for 2D. Use the overlap or the distance scorer.")

        def pair(before: Scene, after: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
            seeds, which = np.unique(source, return_inverse=True)
            pictures, score = (prepared(before), prepared(after)), np.zeros(len(source))
            for first in range(0, len(seeds), _BATCH):
                inputs, labels = crops(before, after, pictures, seeds[first : first + _BATCH], model.card.crop_step)
                marked = model.run(inputs)[:, 0]
                to_probability(marked)
                links = np.flatnonzero((which >= first) & (which < first + _BATCH))
                on_candidate = labels[which[links] - first] == after.label[target[links], None, None]
                total = (marked[which[links] - first] * on_candidate).sum(axis=(1, 2))
                score[links] = total / np.maximum(on_candidate.sum(axis=(1, 2)), 1)
            return score

        return score_by_frames(graph, scenes, pair)


def prepared(scene: Scene) -> np.ndarray:
    return np.asarray(prepare(scene.image[None])[0])


def crops(
    before: Scene, after: Scene, pictures: tuple[np.ndarray, np.ndarray], seeds: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Around each seed, sampled every `step` pixels: the four input channels, and the later frame's labels.

    The channels are both frames, the later frame's mask, and the seed's.
    """
    offsets = (np.arange(CROP) - CROP // 2) * step
    y, x = (np.rint(before.centre[seeds, axis, None] + offsets).astype(int) for axis in (0, 1))
    height, width = before.labels.shape
    inside = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    place = y.clip(0, height - 1)[:, :, None], x.clip(0, width - 1)[:, None]
    labels = after.labels[place] * inside
    seed = before.labels[place] == before.label[seeds, None, None]
    inputs = np.stack([pictures[0][place], pictures[1][place], labels > 0, seed], axis=1, dtype=np.float32)
    return inputs * inside[:, None], labels
