"""A question in words, and the answers that one key gives."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import norms
from cellmotion.linking.editing.edits import Edit, EditKind
from cellmotion.linking.editing.following import followed
from cellmotion.linking.editing.graph import NONE
from cellmotion.linking.editing.questions import Question
from cellmotion.linking.editing.session import Correction

_CANDIDATES, _FRAMES_AHEAD = 3, 20
_FOR_A_FRAME_OF_GAP, _FOR_BEING_LOOSE = 0.6, 4.0  # log-odds: a person can see across a gap that the linker could not


@dataclass(frozen=True)
class Answer:
    key: str
    text: str
    edit: Edit
    other: int | None = None
    """The cell that it names."""


@dataclass(frozen=True)
class Prompt:
    text: str
    answers: list[Answer]
    lost: int | None = None
    """The cell of which the user may point out where it goes on, if no answer fits."""


class Prompter:
    def __init__(self, correction: Correction) -> None:
        self.correction, self.graph, self.mender = correction, correction.graph, correction.mender

    def prompt(self, question: Question) -> Prompt:
        if question.topic in ("end", "start"):
            return self._of_a_loose_end(question.cell, forward=question.topic == "end")
        return {"link": self._of_a_link, "division": self._of_a_division, "cell": self._of_a_cell}[question.topic](
            question.cell
        )

    def _of_a_link(self, cell: int) -> Prompt:
        earlier = int(self.graph.before[cell])
        said = [
            Answer("y", "yes", self._edit("join", earlier, cell)),
            Answer("n", "no", self._edit("cut", earlier, cell)),
        ]
        said += self._partners(earlier, True, besides=cell)
        if self.mender.span(np.array(earlier), np.array(cell)) > 1:
            said += self._trail(earlier, True)
        said.append(self._removal(cell))
        return Prompt(f"Does {self._name(cell)} go on here?", said, earlier)

    def _of_a_division(self, mother: int) -> Prompt:
        daughters = self.graph.children(mother)
        said = [Answer("y", "yes", self._edit("divide", mother, *daughters))]
        for key, (kept, other) in zip("12", [daughters, daughters[::-1]], strict=True):
            said.append(Answer(key, f"it goes on as {self._name(kept)} alone", self._edit("cut", mother, other), kept))
        if np.ptp(self.graph.frame[daughters]) == 0:
            said.append(Answer("m", "the two are one cell", self._edit("merge", *daughters)))
        return Prompt(f"Does {self._name(mother)} divide?", said)

    def _of_a_cell(self, cell: int) -> Prompt:
        said = [Answer("y", "yes", self._edit("single", cell)), Answer("2", "it is two", self._edit("split", cell))]
        return Prompt(f"Is {self.graph.track[cell]} one cell?", said + self._as_no_cell(cell))

    def _of_a_loose_end(self, cell: int, forward: bool) -> Prompt:
        graph, nearby = self.graph, self.mender.near(cell, forward, 1)
        said = [Answer("y", "yes", self._edit("ends" if forward else "starts", cell))]
        said += self._partners(cell, forward) + self._trail(cell, forward)
        for host in self._touching(cell, nearby[~graph.is_loose(nearby, not forward)], 2 * self.mender.step):
            said.append(
                Answer("h", f"it shares the outline of {self._name(host)}", self._edit("share", cell, host), host)
            )
            if not forward and len(graph.children(host)) == 1:
                said.append(Answer("d", f"it is a daughter of {self._name(host)}", self._edit("divide", host, cell)))
        if graph.beside(cell, not forward) != NONE:
            said.append(self._removal(cell))
        if forward:
            said.append(Answer("k", "it dies", self._edit("death", cell)))
        return Prompt(
            f"Does {self._name(cell)} {'end' if forward else 'start'} here?", said + self._as_no_cell(cell), cell
        )

    def _partners(self, cell: int, forward: bool, besides: int = NONE) -> list[Answer]:
        """The likeliest: loose ones in the frames ahead, and any in the very next."""
        graph, mender = self.graph, self.mender
        others = mender.near(cell, forward, _FRAMES_AHEAD)
        own = np.full(len(others), cell)
        is_loose, span = graph.is_loose(others, not forward), np.abs(mender.span(own, others))
        odds = mender.log_odds(*((own, others) if forward else (others, own)))
        odds += _FOR_A_FRAME_OF_GAP * span + _FOR_BEING_LOOSE * is_loose
        kept = np.flatnonzero((is_loose | (span == 1)) & (others != besides))
        best = others[kept[np.argsort(-odds[kept], kind="stable")[:_CANDIDATES]]].tolist()
        return [
            Answer(str(k), f"it is {self._name(one)}", self._edit("join", cell, one), one)
            for k, one in enumerate(best, 1)
        ]

    def _trail(self, cell: int, forward: bool) -> list[Answer]:
        trail = followed(self.correction, self.graph.place(cell), (forward,))
        if len(trail) == 1 or self.graph.at(trail[1], 1e-3) != NONE:
            return []
        return [Answer("f", f"it was missed: follow it to frame {trail[-1][0]}", Edit("add", trail))]

    def _removal(self, cell: int) -> Answer:
        return Answer("r", "it is no cell in this one frame", self._edit("remove", cell))

    def _as_no_cell(self, cell: int) -> list[Answer]:
        others = self.graph.in_frames([int(self.graph.frame[cell])])
        wholes = self._touching(cell, others[others != cell], self.graph.usual_radius / 2)
        pieces = [
            Answer("m", f"it is a part of {self._name(one)}", self._edit("merge", one, cell), one) for one in wholes
        ]
        return [*pieces, Answer("x", "it is no cell", self._edit("debris", cell))]

    def _touching(self, cell: int, others: np.ndarray, reach: float) -> list[int]:
        """The nearest, if its outline comes that close."""
        graph = self.graph
        gap = norms(graph.steady(others) - graph.steady(cell)) - graph.radius[others] - graph.radius[cell]
        return [int(others[np.argmin(gap)])] if len(others) and gap.min() < reach else []

    def _edit(self, kind: EditKind, *cells: int) -> Edit:
        return Edit(kind, tuple(map(self.graph.place, cells)))

    def _name(self, cell: int) -> str:
        return f"cell {self.graph.track[cell]}"
