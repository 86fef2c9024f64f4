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
from cellmotion.network.model import Model
from cellmotion.network.unet import UNet

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Inputs, targets and each target pixel's weight, all (batch, channel, y, x)."""

_WARM_UP = 0.04
_SIZE_WEIGHT = 0.3


@dataclass(frozen=True)
class Schedule:
    """Training ends after `seconds` or `steps`, whichever comes first."""

    rate: float
    seconds: float = math.inf
    steps: float = math.inf
    optimiser: Literal["adamw", "sgd"] = "adamw"
    loss: Literal["cross-entropy", "mse"] = "cross-entropy"


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def starting_network(architecture: Architecture, start: Model | None, seed: int) -> UNet:
    """A copy of `start`, or fresh weights. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return UNet(architecture, normalise=True) if start is None else to_network(start, architecture.inputs)


def _loss(output: torch.Tensor, target: torch.Tensor, weight: torch.Tensor, kind: str) -> torch.Tensor:
    logit, peak = output[:, :1], target[:, :1]
    if kind == "mse":
        error = (torch.sigmoid(logit) - peak) ** 2
    else:
        error = functional.binary_cross_entropy_with_logits(logit, peak, reduction="none")
    loss = (error * weight[:, :1]).mean()
    if weight.shape[1] > 1:
        loss = loss + _SIZE_WEIGHT * ((output[:, 1:] - target[:, 1:]).abs() * peak * weight[:, 1:]).mean()
    return loss


def optimise(network: UNet, batches: Iterator[Batch], schedule: Schedule) -> Iterator[tuple[float, float]]:
    """Train in place, on a GPU if there is one. Yields the share of the budget spent, and the loss, at each step."""
    device = torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
    half = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    network.to(device, memory_format=torch.channels_last).train()
    anneal: Callable[[float], float]
    if schedule.optimiser == "sgd":
        optimiser = torch.optim.SGD(network.parameters(), schedule.rate, momentum=0.9)
        anneal = lambda spent: 1.0  # noqa: E731
    else:
        optimiser = torch.optim.AdamW(network.parameters(), schedule.rate, (0.9, 0.99), weight_decay=0.05, fused=True)
        anneal = lambda spent: min((spent + 1e-3) / _WARM_UP, 1.0, 1.5 * (1 - spent))  # noqa: E731
    started, percent, bar = time.monotonic(), 0, progress(range(100), "Training", 100)
    for step, batch in enumerate(batches):
        spent = max((time.monotonic() - started) / schedule.seconds, step / schedule.steps)
        if spent >= 1:
            break
        while percent < 100 * spent:
            percent = next(bar, 100) + 1
        optimiser.param_groups[0]["lr"] = schedule.rate * anneal(spent)
        image, target, weight = (torch.from_numpy(array).to(device) for array in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            output = network(image.contiguous(memory_format=torch.channels_last))
        loss = _loss(output.float(), target, weight, schedule.loss)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield spent, loss.item()
    network.to("cpu", memory_format=torch.contiguous_format).eval()
