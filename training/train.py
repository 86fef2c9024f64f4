"""Train the bundled network: python training/train.py NUCLEI_FOLDER CHECKPOINT.pt [STEPS]"""

import sys
from pathlib import Path

import numpy as np
import torch
from scenes import Scenes, Specimen, load
from tiles import batches

from cellmotion.network.architecture import Architecture
from cellmotion.network.optimise import Schedule, optimise
from cellmotion.network.unet import UNet

STEPS = 80_000
VALIDATION_EVERY = 10


def split(specimens: list[Specimen]) -> tuple[list[Specimen], list[Specimen]]:
    """Every tenth image is left out of training, to choose the threshold on."""
    return [one for k, one in enumerate(specimens) if k % VALIDATION_EVERY], specimens[::VALIDATION_EVERY]


def main(folder: str, checkpoint: str, steps: str | int = STEPS) -> None:
    torch.manual_seed(0)
    specimens = split(load(Path(folder)))[0]
    network = UNet(Architecture(), normalise=True)
    source = batches(Scenes(specimens, np.random.default_rng(0)))
    losses = []
    for step, (spent, loss) in enumerate(optimise(network, source, Schedule(rate=3e-3, steps=int(steps))), 1):
        losses.append(loss)
        if step % 1000 == 0:
            print(f"{spent:4.0%}  loss {np.mean(losses[-1000:]):.5f}", flush=True)
            torch.save(network.state_dict(), checkpoint)
    torch.save(network.state_dict(), checkpoint)


if __name__ == "__main__":
    main(*sys.argv[1:])
