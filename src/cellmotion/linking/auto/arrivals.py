"""What is known at a detection after each way of arriving there: the covariates of its next step."""

from functools import cached_property

import numpy as np

from cellmotion.core.vectors import dots
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.context import Context, log_length
from cellmotion.linking.auto.propagation import FORKED


class Arrivals:
    """An arrival is a link, or one of the two kinds that bring no last step, as `Beliefs.turn_arrival` numbers them."""

    def __init__(self, links: CandidateLinks, context: Context, arrivals: np.ndarray) -> None:
        self.cells, self.context = links.cells, context
        self.moved = arrivals < len(links)
        link = arrivals[self.moved]
        self.node, kind = np.divmod(arrivals - len(links), 2)
        self.node[self.moved] = links.target[link]
        self.forked = ~self.moved & (kind == FORKED)
        self.before = np.zeros(len(arrivals), np.int64)
        self.before[self.moved] = links.source[link]
        self.last = np.zeros((len(arrivals), links.cells.ndim))
        self.last[self.moved] = links.step[link] / links.span[link, None]

    def earlier(self, values: np.ndarray) -> np.ndarray:
        """Those of the detection that it came from, or 0."""
        return np.asarray((values.take(self.before, 0).T * self.moved).T)

    @cached_property
    def predictors(self) -> dict[str, np.ndarray]:
        """The vectors whose weighted sum is the expected step."""
        close, wide, earlier = (self.context.flows[:, k].take(self.node, 0) for k in range(3))
        return {
            "last step": self.last,
            "older steps": self.earlier(self.context.velocity),
            "last step, if long": self.last * np.tanh(log_length(self.last))[:, None],
            "next step of the closest neighbours": close,
            "next step of a wider ring": wide,
            "last step of the closest neighbours": earlier * self.moved[:, None],
            "next step of a wider ring, for a cell without a past": wide * ~self.moved[:, None],
        }

    @cached_property
    def covariates(self) -> dict[str, np.ndarray]:
        """What the logarithm of the step's scale depends on."""
        context, cells, node = self.context, self.cells, self.node
        return {
            "intercept": np.ones(len(node)),
            "has no last step": ~self.moved,
            "has just forked": self.forked,
            "length of the last step": log_length(self.last) * self.moved,
            "length of older steps": self.earlier(context.pace),
            "length of the neighbours' steps": context.local_pace[node],
            "length of the frame's steps": context.frame_pace[node],
            "shear of the neighbours' flow": log_length(context.flows[node, 0] - context.flows[node, 1]),
            "forked lately": self.earlier(context.recent_fork),
            "size": np.tanh(cells.features[node, 0]) if cells.has_size else np.zeros(len(node)),
            "outlyingness": cells.outlyingness[node],
            "density": cells.crowding[node] / 3,
        }

    @cached_property
    def axis(self) -> np.ndarray:
        """The flattened outer product of its recent directions, less that of no preference."""
        ndim = self.cells.ndim
        direction = self.last / np.sqrt(dots(self.last, self.last) + 0.3)[:, None]
        outer = (direction[:, :, None] * direction[:, None]).reshape(len(direction), ndim * ndim)
        outer[:, :: ndim + 1] -= outer[:, :: ndim + 1].mean(axis=1, keepdims=True)
        return np.asarray(0.35 * outer + 0.65 * self.earlier(self.context.axis))
