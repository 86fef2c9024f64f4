"""A small plain network that classifies drawings of tracks. Importing this module needs PyTorch."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from cellmotion.network.export import to_onnx
from cellmotion.network.optimise import torch_threads


def train_track_cnn(batches: Iterable[tuple[np.ndarray, np.ndarray]], classes: int, steps: int, seed: int) -> bytes:
    """The trained network as ONNX, from `steps` batches of pictures and labels."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers: list[nn.Module] = []
        for before, width in (1, 8), (8, 16), (16, 32):
            layers += [nn.Conv2d(before, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(2)]
        network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, classes))
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    with torch_threads(1):  # the network is too small for threads to pay
        for pictures, labels in batches:
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(torch.from_numpy(pictures)), torch.from_numpy(labels).long()).backward()
            optimiser.step()
            schedule.step()
    return to_onnx(network.eval(), pictures.shape)
