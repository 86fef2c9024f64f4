"""Train a bundled network: python training/train.py nuclei|cells DATA START.onnx OUT.onnx STEPS [RATE]

START.onnx gives the first weights, and may be narrower; "-" starts from scratch.
OUT.onnx is written every 500 steps, and can be a START.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from recipes import RECIPES
from tiles import batches

from cellmotion.network.export import to_model, to_network
from cellmotion.network.model import ModelCard, load_model
from cellmotion.network.optimise import Schedule, optimise
from cellmotion.network.unet import UNet

RATE = 2e-3
REPORT_EVERY = 500


def main(name: str, data: str, start: str, out: str, steps: str, rate: str | float = RATE) -> None:
    recipe, seed = RECIPES[name], int(steps)  # so that a further stage sees other scenes
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = UNet(recipe.architecture) if start == "-" else to_network(load_model(start), recipe.architecture)
    source = batches(
        recipe.scenes(Path(data), np.random.default_rng(seed)), recipe.tile, recipe.batch, recipe.architecture.outputs
    )
    card, losses = ModelCard(finds=name, network_diameter=recipe.scenes.diameter), []
    schedule = Schedule(rate=float(rate), steps=int(steps), optimiser="muon")
    for step, (_, loss) in enumerate(optimise(network, source, schedule), 1):
        losses.append(loss)
        if step % REPORT_EVERY == 0:
            print(f"step {step}  loss {np.mean(losses[-REPORT_EVERY:]):.4f}", flush=True)
            to_model(network, card).save(out)
    to_model(network, card).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
