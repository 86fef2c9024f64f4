"""The training loop, which keeps to a budget. Importing this module needs PyTorch."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch.nn import functional

from cellmotion.core.progress import progress
from cellmotion.network.architecture import Architecture
from cellmotion.network.export import to_network
from cellmotion.network.maps import FLOW, INSIDE, KIND, PEAK, SIZE
from cellmotion.network.model import Model
from cellmotion.network.muon import Muon
from cellmotion.network.unet import UNet

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Inputs, targets and weights, all (batch, channel, y, x).

The targets are those of `network.maps`, with the kind as its index.
Peak, size, inside, flow and kind have one weight each.
"""

_WARM_UP = 0.02
_WEIGHT_DECAY = 0.05
_LONGEST_GRADIENT = 1.0


@dataclass(frozen=True)
class Schedule:
    """Training ends after `seconds` or `steps`, whichever comes first."""

    rate: float
    seconds: float = math.inf
    steps: float = math.inf
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    loss: Literal["cross-entropy", "mse"] = "cross-entropy"

    def rate_at(self, spent: float) -> float:
        """A short rise, a level third, and a straight fall to 0. Plain gradient descent keeps one rate."""
        return self.rate * (1.0 if self.optimiser == "sgd" else min((spent + 1e-3) / _WARM_UP, 1.0, 1.5 * (1 - spent)))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def starting_network(architecture: Architecture, start: Model | None, seed: int, normalise: bool = True) -> UNet:
    """A copy of `start`, or fresh weights. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return UNet(architecture, normalise) if start is None else to_network(start, architecture)


def _loss(output: torch.Tensor, target: torch.Tensor, weight: torch.Tensor, kind: str) -> torch.Tensor:
    """The weighted mean error over pixels, summed over the maps that `weight` has a channel for."""

    def cross_entropy(k: int) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(output[:, k], target[:, k], reduction="none")

    errors: list[Callable[[], torch.Tensor]] = [
        lambda: (torch.sigmoid(output[:, PEAK]) - target[:, PEAK]) ** 2 if kind == "mse" else cross_entropy(PEAK),
        lambda: (output[:, SIZE] - target[:, SIZE]).abs(),
        lambda: cross_entropy(INSIDE),
        lambda: ((output[:, FLOW] - target[:, FLOW]) ** 2).sum(1),
        lambda: functional.cross_entropy(output[:, KIND], target[:, KIND.start].long(), reduction="none"),
    ]
    return sum((error() * weight[:, k]).mean() for k, error in enumerate(errors[: weight.shape[1]]))


def _optimisers(network: UNet, schedule: Schedule) -> list[torch.optim.Optimizer]:
    if schedule.optimiser == "sgd":
        return [torch.optim.SGD(network.parameters(), schedule.rate, momentum=0.9)]
    inner = {
        name: weight
        for name, weight in network.named_parameters()
        if schedule.optimiser == "muon" and name.startswith(("down", "up")) and weight.ndim == 4
    }
    others = [weight for name, weight in network.named_parameters() if name not in inner]
    adamw = torch.optim.AdamW(others, schedule.rate, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
    return [adamw, Muon(inner.values(), schedule.rate, _WEIGHT_DECAY)] if inner else [adamw]


def optimise(network: UNet, batches: Iterator[Batch], schedule: Schedule) -> Iterator[tuple[float, float]]:
    """Train in place, on a GPU if there is one. Yields the share of the budget spent, and the loss, at each step."""
    device = torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
    half = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    network.to(device, memory_format=torch.channels_last).train()
    optimisers = _optimisers(network, schedule)
    started, percent, bar = time.monotonic(), 0, progress(range(100), "Training", 100)
    for step, batch in enumerate(batches):
        spent = max((time.monotonic() - started) / schedule.seconds, step / schedule.steps)
        if spent >= 1:
            break
        while percent < 100 * spent:
            percent = next(bar, 100) + 1
        image, target, weight = (torch.from_numpy(array).to(device) for array in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            output = network(image.contiguous(memory_format=torch.channels_last))
        loss = _loss(output.float().contiguous(), target, weight, schedule.loss)
        network.zero_grad()
        loss.backward()
        if schedule.optimiser == "muon":  # one odd batch would otherwise fill the momentum for many steps
            torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(spent)
            optimiser.step()
        yield spent, loss.item()
    network.to("cpu", memory_format=torch.contiguous_format).eval()
