"""A reviewer who knows the truth, and does nothing but press the key of a true answer to the first question."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cellmotion.linking.editing.answers import Answer, Prompter
from cellmotion.linking.editing.following import continued
from cellmotion.linking.editing.questions import questions

FALSE = -1
ORDER = "divide add join ends starts share merge split debris single continue remove cut".split()  # noqa: SIM905
"""Of several true answers, the first is given."""


class Reviewer:
    def __init__(self, editor, truth, radius, points=True):
        self.editor, self.graph, self.radius = editor, editor.correction.graph, radius
        self.frames = {
            frame: (own.track.to_numpy(), own[["y", "x"]].to_numpy()) for frame, own in truth.groupby("frame")
        }
        self.mother = truth.dropna(subset="parent").groupby("track").parent.first().astype(int).to_dict()
        self.first, self.last = (truth.groupby("track").frame.agg(end).to_dict() for end in ("min", "max"))
        self.skipped, self.matches = set(), {}
        self.points, self.rng = points, np.random.default_rng(0)

    def step(self):
        """Answers one question, or passes it over if no answer is true. Returns it and the key, or None at the end."""
        question = next(
            (one for one in questions(self.editor.correction) if (one.topic, one.cell) not in self.skipped), None
        )
        if question is None:
            return None
        self.matches.clear()
        prompt = Prompter(self.editor.correction).prompt(question)
        true = [one for one in prompt.answers if self.is_true(one.edit)] + self.pointed(
            prompt.lost, question.topic != "start"
        )
        if true:
            self.editor.apply((answer := min(true, key=lambda one: ORDER.index(one.edit.kind))).edit)
            return question, answer
        self.skipped.add((question.topic, question.cell))
        return question, None

    def pointed(self, cell, forward):
        """A click on the cell in the next frame, which is a pixel or two off."""
        if not self.points or cell is None or (own := self.identity(cell)) == FALSE:
            return []
        frame = int(self.graph.frame[cell]) + (1 if forward else -1)
        if not self.first[own] <= frame <= self.last[own] or own not in self.frames[frame][0]:
            return []
        tracks, places = self.frames[frame]
        place = (places[tracks == own][0] + self.rng.normal(0, 1, 2)).clip(0, self.graph.rows.bounds[1] - 1)
        return [Answer("p", "", continued(self.editor.correction, self.graph.place(cell), (frame, *place.tolist())))]

    def match(self, frame):
        """For each cell of a frame its true track, one to one, as the scorer has it."""
        if frame not in self.matches:
            cells, (tracks, places) = self.graph.in_frames([frame]), self.frames[frame]
            distance = cdist(self.graph.position[cells], places)
            pairs = zip(*linear_sum_assignment(np.minimum(distance, self.radius)), strict=True)
            self.matches[frame] = {cells[i]: tracks[j] for i, j in pairs if distance[i, j] < self.radius}
        return self.matches[frame]

    def identity(self, cell):
        return self.match(self.graph.frame[cell]).get(cell, FALSE)

    def seen_at(self, place, radii=1.0):
        """The true tracks there, nearest first."""
        tracks, places = self.frames[place[0]]
        distance = np.linalg.norm(places - place[1:], axis=1)
        return [tracks[k] for k in np.argsort(distance)[: np.sum(distance < radii * self.radius)]]

    def unfound_at(self, place, radii=1.0):
        return [one for one in self.seen_at(place, radii) if one not in self.match(place[0]).values()]

    def false_share(self, cell):
        return np.mean([self.identity(one) == FALSE for one in self.graph.chain(cell)])

    def is_true(self, edit):
        graph, places = self.graph, edit.places
        cells = [graph.at(place) for place in places]
        who = [self.identity(cell) if cell >= 0 else FALSE for cell in cells]
        cell, own, frame = cells[0], who[0], places[0][0]
        match edit.kind:
            case "join":
                return own != FALSE and own == who[1]
            case "cut":
                return own != who[1] and own != self.mother.get(who[1])
            case "divide":
                return own != FALSE and all(self.mother.get(one) == own for one in who[1:])
            case "ends":
                return own != FALSE and self.last[own] == frame and own not in self.mother.values()
            case "starts":
                return own != FALSE and self.first[own] == frame and own not in self.mother
            case "single":
                return self.false_share(cell) <= 0.5
            case "debris":
                return self.false_share(cell) > 0.5
            case "remove":
                return own == FALSE
            case "merge":
                is_piece = max(map(self.false_share, cells)) > 0.5
                return (
                    is_piece
                    and FALSE in who
                    and len({one for place in places for one in self.seen_at(place, 1.5)}) == 1
                )
            case "split":
                return bool(self.unfound_at(places[0], 1.5)) and own != FALSE
            case "share":
                return own in self.unfound_at(places[1], 1.5)
            case "add":
                own = own if cell >= 0 else next(iter(self.unfound_at(places[0])), FALSE)
                return own != FALSE and all(own in self.seen_at(place) for place in places[1:])
        return False
