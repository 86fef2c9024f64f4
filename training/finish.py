"""Choose the threshold and write the model file: python training/finish.py NUCLEI_FOLDER CHECKPOINT.pt MODEL.onnx"""

import sys
from pathlib import Path

import numpy as np
import torch
from scenes import Specimen, load
from train import VALIDATION_EVERY

import cellmotion as cm
from cellmotion.network.architecture import Architecture
from cellmotion.network.export import to_model, with_card
from cellmotion.network.model import Card
from cellmotion.network.targets import NETWORK_DIAMETER
from cellmotion.network.unet import UNet

SPECK = 28  # px²: smaller labels are slips of the pen, and count neither way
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
    model = to_model(network, Card(network_diameter=NETWORK_DIAMETER, trained_on=trained_on))
    validation = load(Path(folder))[::VALIDATION_EVERY]
    hits, found, true = sum(counts(s, cm.detect(s.image, model=model, threshold=THRESHOLDS[0])) for s in validation).T
    f1 = 2 * hits / (found + true)
    print(dict(zip(THRESHOLDS.tolist(), f1.round(4).tolist(), strict=True)))
    best = int(np.argmax(np.convolve(f1, np.ones(5), "same")))
    card = model.card.replace(threshold=THRESHOLDS[best], scores={"validation_f1": round(f1[best], 4)})
    with_card(model.content, card).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
