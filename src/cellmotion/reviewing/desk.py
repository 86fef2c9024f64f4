"""What the page of one movie asks for, and its edits."""

import io
import shlex
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.vectors import norms, ratio
from cellmotion.linking.editing.answers import Prompter
from cellmotion.linking.editing.edits import Edit
from cellmotion.linking.editing.following import continued, followed, with_depth
from cellmotion.linking.editing.graph import NONE, Place
from cellmotion.linking.editing.questions import Question, questions
from cellmotion.linking.editing.result import edited_labels
from cellmotion.pipeline.editor import Edited, Editor
from cellmotion.plots.frames import Display
from cellmotion.report.player import cell_columns, packed_outlines, scene_of
from cellmotion.report.player_columns import measure_names, packed, packed_measure

_LISTED = 200
_LONGEST_SIDE = 8192  # what browsers draw


class StaleError(InputError):
    """The page has not seen the latest edit."""


class Desk:
    def __init__(self, editor: Editor) -> None:
        self.editor, self.graph, self.lock = editor, editor.correction.graph, threading.Lock()
        self.movie = editor.results.backdrop
        self.frames = editor.correction.mender.frames
        self.times = self.movie.time_of(self.frames) if self.movie else self.graph.rows.clock.at(self.frames)
        self.scene = scene_of(self.graph.rows, replace(self.movie, chosen=None) if self.movie else None, self.frames)
        self._displays: dict[tuple[int, ...], Display] = {}

    @property
    def revision(self) -> int:
        return self.editor.results.journal.size

    def data(self) -> dict[str, Any]:
        with self.lock:
            columns = self._columns(np.arange(self.graph.size))
            return self.scene | {
                "moviePixel": self.graph.pixel[:-3:-1].tolist(),
                "columns": {name: packed(values) for name, values in columns.items()},
                "measures": dict.fromkeys(measure_names(self.graph.rows)),
                "hasPictures": self.movie is not None,
                "shown": self.movie and list(self.movie.chosen or range(len(self.movie.channels))),
                **self._status(),
            }

    def _columns(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        graph = self.graph
        layer = np.searchsorted(self.frames, graph.frame[cells])
        before = np.where(graph.before[cells] == NONE, cells, graph.before[cells])
        before = np.where(graph.track[before] == graph.track[cells], before, cells)
        after = np.where(
            (graph.after[cells, 0] == NONE) | (graph.after[cells, 1] != NONE), cells, graph.after[cells, 0]
        )
        times = (self.times[np.searchsorted(self.frames, graph.frame[one])] for one in (after, before))
        return cell_columns(
            graph.position[cells, -2:] / self.scene["pixel"][::-1],
            np.where(graph.exists[cells] & (cells < graph.size), layer, NONE),
            np.where(graph.before[cells] == NONE, 0, cells - graph.before[cells]),
            graph.track[cells],
            graph.confidence[cells],
            ratio(norms(graph.steady(after) - graph.steady(before)), np.subtract(*times)),
        )

    def _status(self) -> dict[str, Any]:
        journal, asked, graph = self.editor.results.journal, questions(self.editor.correction), self.graph
        listed = [
            [one.topic, one.cell, int(graph.track[one.cell]), int(graph.frame[one.cell])] for one in asked[:_LISTED]
        ]
        return {
            "revision": self.revision,
            "edits": len(journal.edits),
            "undone": len(journal.undone),
            "queue": listed,
            "open": len(asked),
            "remaining": round(sum(one.gain for one in asked)),
            "question": self._question(asked[0]) if asked else None,
        }

    def _question(self, question: Question) -> dict[str, Any]:
        prompt = Prompter(self.editor.correction).prompt(question)
        options = [
            {"key": one.key, "text": one.text, "other": one.other, "edit": one.edit.kind, "places": one.edit.places}
            for one in prompt.answers
        ]
        return {
            "topic": question.topic,
            "cell": question.cell,
            "text": prompt.text,
            "lost": prompt.lost,
            "answers": options,
        }

    def question(self, topic: str, cell: int) -> dict[str, Any] | None:
        with self.lock:
            asked = [one for one in questions(self.editor.correction) if (one.topic, one.cell) == (topic, cell)]
            return self._question(asked[0]) if asked else None

    def edit(self, request: dict[str, Any]) -> dict[str, Any]:
        """A place is a cell's number, or (frame, y, x) in pixels."""
        with self.lock:
            if request["revision"] != self.revision:
                raise StaleError("Another tab has edited these tracks. Its edits are shown now; make yours again.")
            done = self._carry_out(request["edit"], tuple(map(self._place, request.get("places", ()))))
            cells = np.array(done.cells, np.int64)
            cells = np.setdiff1d(np.r_[cells, self.graph.before[cells], self.graph.after[cells].ravel()], NONE)
            patch = {"cells": cells, **self._columns(cells)}
            return {"did": done.kind, "consequences": done.consequences, "patch": patch, **self._status()}

    def _carry_out(self, kind: Any, places: tuple[Place, ...]) -> Edited:
        if kind in ("undo", "redo"):
            return self.editor.undo() if kind == "undo" else self.editor.redo()
        if (kind, len(places)) == ("add", 1):
            places = followed(self.editor.correction, Edit(kind, places).places[0])
        elif (kind, len(places)) == ("continue", 2):
            places = continued(self.editor.correction, *Edit(kind, places).places).places
        return self.editor.apply(Edit(kind, places))

    def _place(self, given: Any) -> Place:
        if not isinstance(given, int):
            return with_depth(self.editor.correction, tuple(map(float, given)))
        if not 0 <= given < self.graph.size or not self.graph.exists[given]:
            raise InputError("That cell is no longer there. Pick another.")
        return self.graph.place(given)

    def picture(self, index: int, channels: tuple[int, ...], gain: float) -> bytes:
        """A JPEG at full size."""
        if self.movie is None or not channels or not set(channels) <= set(range(len(self.movie.channels))):
            raise InputError("The movie has no such channel.")
        if channels not in self._displays:
            self._displays[channels] = Display(replace(self.movie, chosen=channels), _LONGEST_SIDE)
        self._displays[channels].picture(int(self.frames[index]), gain).save(buffer := io.BytesIO(), "JPEG", quality=90)
        return buffer.getvalue()

    def outlines(self, index: int) -> str:
        with self.lock:
            labels, cells = (
                edited_labels(self.graph, self.editor.correction.movie),
                self.graph.in_frames([frame := int(self.frames[index])]),
            )
            values = self.graph.value[cells]
        return packed_outlines(
            labels[frame] if labels is not None and frame < len(labels) else np.zeros((1, 1), int), values, cells
        )

    def measure(self, name: str) -> dict[str, Any]:
        """As it was found. A cell that was added has none until the results are saved."""
        return packed_measure(self.graph.rows.measured[name])

    def teach(self) -> str:
        with self.lock:
            images, cells = self.editor.teach()
        return shlex.join(
            ["cellmotion", "train", str(images), str(cells), "--out", str(images.with_name("model.onnx"))]
        )
