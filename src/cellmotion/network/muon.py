"""The Muon optimiser (Jordan et al. 2024) for convolutions. Importing this module needs PyTorch.

PyTorch's own takes only matrices, and works in bfloat16, which most processors emulate slowly.
"""

from collections.abc import Iterable

import torch

_MOMENTUM = 0.92
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_LIKE_ADAM = 0.2  # the root mean square of AdamW's steps, so that one rate serves both (Liu et al. 2025)


class Muon(torch.optim.Optimizer):
    """Gradient descent with momentum, in which each layer's step is made nearly orthogonal."""

    def __init__(self, weights: Iterable[torch.Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                step = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(step.view(weight.shape), alpha=-group["lr"] * _LIKE_ADAM * max(step.shape) ** 0.5)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """The same singular vectors, with singular values near 1."""
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
