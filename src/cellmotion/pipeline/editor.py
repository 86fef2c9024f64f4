"""Correcting the tracks of a results folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike
from cellmotion.core.relabelling import labelled_by_track
from cellmotion.core.tracks import Tracks
from cellmotion.linking.editing.edits import Edit, EditKind
from cellmotion.linking.editing.following import followed
from cellmotion.linking.editing.graph import Change, Place
from cellmotion.linking.editing.questions import questions
from cellmotion.linking.editing.result import edited_tracks
from cellmotion.motion.stage import Stage
from cellmotion.pipeline.finishing import RunResult, replayed
from cellmotion.pipeline.journal import REDO, UNDO
from cellmotion.pipeline.stored import Results
from cellmotion.pipeline.teaching import write_lessons

if TYPE_CHECKING:
    import pandas as pd

    from cellmotion.core.aliases import MovieLike

Cell = Sequence[float]


@dataclass(frozen=True, repr=False)
class Edited(Displayed):
    """What an edit did."""

    kind: str
    consequences: list[str]
    """What else it changed, in words."""
    cells: list[int]
    """The numbers of the observations that changed in any way, for a viewer."""

    def _headline(self) -> str:
        return "; ".join([self.kind, *self.consequences])


class Editor(Displayed):
    """Corrects the tracks of a run. Each edit is written to edits.jsonl at once, and `save` remakes the results.

    A cell is given as `(frame, y, x)`, or in 3D `(frame, z, y, x)`, in the units of tracks.csv. Any place within it
    will do, and `cell` finds one by its track. An edit links its surroundings again, but never against an earlier one.

    Parameters
    ----------
    folder : path
        The results of `run` on one movie.
    movie : Movie, path or array, optional
        Only if it has moved, or was given in memory.

    Examples
    --------
    >>> editor = Editor("results")  # doctest: +SKIP
    >>> editor.join(editor.cell(track=12, frame=30), editor.cell(track=57, frame=34))  # doctest: +SKIP
    >>> editor.save()  # doctest: +SKIP
    """

    def __init__(self, folder: PathLike, movie: MovieLike | None = None, *, workers: Workers = None) -> None:
        self.results = Results.opened(folder, movie, workers)
        self.correction = replayed(self.results.found, self.results.journal, self.results.tracking)
        self._drift = self._removed_drift()

    def _headline(self) -> str:
        return f"{len(self.results.journal.edits)} edits of {self.results.folder}"

    @property
    def tracks(self) -> Tracks:
        """With every edit so far."""
        settings = self.results.record["settings"]
        return labelled_by_track(edited_tracks(self.correction, settings["fill_gaps"], settings.get("ring_width")))

    def cell(self, track: int, frame: int) -> tuple[float, ...]:
        """Where a track is in a frame."""
        graph = self.correction.graph
        cells = graph.in_frames([frame])
        if not len(cells := cells[graph.track[cells] == track]):
            raise InputError(f"Track {track} is not seen in frame {frame}. Pick a frame in which it is.")
        return frame, *(graph.position_of(graph.place(int(cells[0]))) - self._drift.at(np.array(frame))).tolist()

    def doubts(self) -> pd.DataFrame:
        """What is most worth a look: its `topic`, `track`, `frame` and place, its `chance` of being wrong, and the
        `gain` in links. Their sum estimates the wrong links that remain."""
        import pandas as pd

        graph, table = (
            self.correction.graph,
            pd.DataFrame(map(vars, questions(self.correction)), columns=["topic", "cell", "chance", "gain"]),
        )
        cells = table.pop("cell").to_numpy(int)
        place = dict(zip(graph.rows.axes, (graph.position[cells] - self._drift.at(graph.frame[cells])).T, strict=True))
        return table.assign(track=graph.track[cells], frame=graph.frame[cells], **place)

    def add(self, place: Cell, follow: bool = True) -> Edited:
        """A missed cell, with its outline. It is followed through the images, up to 20 frames each way."""
        start = self._in_pixels(place)
        return self.apply(Edit("add", followed(self.correction, start, (True, False) if follow else ())))

    def remove(self, cell: Cell) -> Edited:
        """One detection."""
        return self._on("remove", cell)

    def debris(self, cell: Cell) -> Edited:
        """Its whole track is no cell."""
        return self._on("debris", cell)

    def move(self, cell: Cell, to: Cell) -> Edited:
        """Within its frame."""
        return self._on("move", cell, to)

    def split(self, cell: Cell, toward: Cell | None = None) -> Edited:
        """Its outline holds two cells. The second lies `toward` a place, by default along its long axis."""
        return self._on("split", cell, *([] if toward is None else [toward]))

    def merge(self, cell: Cell, piece: Cell) -> Edited:
        """Two outlines of one frame are one cell."""
        return self._on("merge", cell, piece)

    def join(self, cell: Cell, later: Cell) -> Edited:
        """They are the same cell, however many frames apart. For two that are linked, this confirms it."""
        return self._on("join", cell, later)

    def cut(self, cell: Cell, later: Cell) -> Edited:
        """They are not the same cell. The least sure link between them goes."""
        return self._on("cut", cell, later)

    def divide(self, mother: Cell, daughter: Cell, sister: Cell | None = None) -> Edited:
        """Without a `sister`, she is the cell that the mother's track goes on to."""
        return self._on("divide", mother, daughter, *([] if sister is None else [sister]))

    def death(self, cell: Cell) -> Edited:
        """It dies there."""
        return self._on("death", cell)

    def confirm(self, cell: Cell) -> Edited:
        """Its whole track is right."""
        return self._on("confirm", cell)

    def confirm_frame(self, frame: int) -> Edited:
        """Every cell of a frame is right, and none is missing."""
        return self.apply(Edit("frame", ((frame, 0, 0),)))

    def apply(self, edit: Edit) -> Edited:
        """Make an edit whose places are in pixels."""
        return self._made(edit, edit)

    def undo(self) -> Edited:
        if not (edits := self.results.journal.edits):
            raise InputError("There is nothing to undo.")
        kind = edits[-1].kind
        self.results.journal.record(UNDO)
        return Edited(f"undo {kind}", [], sorted(self.correction.undo().cells))

    def redo(self) -> Edited:
        if not (undone := self.results.journal.undone):
            raise InputError("There is nothing to redo.")
        return self._made(undone[-1], REDO)

    def save(self) -> RunResult:
        """Write the tracks, tables, figures and report again. Those from before any edit are kept beside them.

        The comparison of an experiment follows at its next `run` or `review`.
        """
        result, self._drift = self.results.brought_up_to_date(self.correction), self._removed_drift()
        return result

    def teach(self) -> tuple[Path, Path]:
        """Write the frames that were confirmed, or whose cells were corrected, as the two inputs of `train`."""
        return write_lessons(self.tracks, self.results.journal.edits, self.results.backdrop, self.results.folder)

    def _removed_drift(self) -> Stage:
        """What tracks.csv lacks of the cells' places in the movie."""
        if not self.results.found.with_role("drift") or not len(tracks := self.tracks):
            return Stage.still(self.results.found.ndim)
        frames, first = np.unique(tracks.frame, return_index=True)
        return Stage(frames, (tracks.with_drift().position - tracks.position)[first])

    def _in_pixels(self, cell: Cell) -> Place:
        graph = self.correction.graph
        if np.ndim(cell) != 1 or len(cell) != graph.rows.ndim + 1:
            raise InputError(
                f"A cell is (frame, {', '.join(graph.rows.axes)}), not {cell}. `cell` finds one by its track."
            )
        return float(cell[0]), *((np.array(cell[1:], float) + self._drift.at(np.array(cell[0]))) / graph.pixel).round(
            4
        ).tolist()

    def _on(self, kind: EditKind, *cells: Cell) -> Edited:
        return self.apply(Edit(kind, tuple(map(self._in_pixels, cells))))

    def _made(self, edit: Edit, entry: Edit | str) -> Edited:
        change = self.correction.apply(edit)
        try:
            self.results.journal.record(entry)
        except BaseException:
            self.correction.undo()
            raise
        return Edited(edit.kind, self._in_words(change), sorted(change.cells))

    def _in_words(self, change: Change) -> list[str]:
        graph, words = self.correction.graph, []
        for verb, first, last in change.consequences:
            (early, late), track = sorted(graph.frame[[first, last]].tolist()), graph.track[first]
            words.append(f"{verb} cell {track} from frame {early} to {late}")
        return words
