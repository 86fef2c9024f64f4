"""Choose the threshold and write the model file: python training/finish.py NUCLEI_FOLDER CHECKPOINT.pt MODEL.onnx"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scenes import Scenes, Specimen, load
from tiles import batches
from train import split

import cellmotion as cm
from cellmotion.evaluation.points import Tally, middle_of_the_best
from cellmotion.network.architecture import Architecture
from cellmotion.network.export import to_model, with_card
from cellmotion.network.model import ModelCard
from cellmotion.network.targets import NETWORK_DIAMETER
from cellmotion.network.unet import UNet

SPECK = 28  # px²: smaller labels are slips of the pen, and count neither way
RANGE_BATCHES = 40
THRESHOLDS = np.round(np.arange(0.15, 0.6, 0.025), 3)


def counts(specimen: Specimen, points: cm.Detections) -> np.ndarray:
    """At each threshold: nuclei with a point inside, points, and nuclei."""
    under = specimen.labels[*np.rint(points.position).astype(int).T]
    is_nucleus = np.bincount(specimen.labels.ravel()) >= SPECK
    nuclei = is_nucleus[1:].sum()
    kept = [under[(points.measured["score"] >= threshold) & is_nucleus[under]] for threshold in THRESHOLDS]
    return np.array([[np.count_nonzero(np.unique(labels)), len(labels), nuclei] for labels in kept])


def main(folder: str, checkpoint: str, out: str) -> None:
    network = UNet(Architecture(), normalise=True)
    network.load_state_dict(torch.load(checkpoint, weights_only=True))
    trained_on = "BBBC039 and the fluorescent images of BBBC038 (both CC0), and synthetic nuclei"
    training, validation = split(load(Path(folder)))
    typical = (image for image, _, _ in islice(batches(Scenes(training, np.random.default_rng(0))), RANGE_BATCHES))
    model = to_model(network, ModelCard(network_diameter=NETWORK_DIAMETER, trained_on=trained_on), typical)
    totals = sum(counts(s, cm.detect(s.image, model=model, threshold=THRESHOLDS[0])) for s in validation)
    best = middle_of_the_best(tallies := [Tally(*row) for row in totals.tolist()])
    print({threshold: round(tally.f1, 4) for threshold, tally in zip(THRESHOLDS.tolist(), tallies, strict=True)})
    card = model.card.replace(threshold=THRESHOLDS[best], scores={"validation_f1": round(tallies[best].f1, 4)})
    with_card(model.content, card).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
