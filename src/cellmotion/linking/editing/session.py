"""Tracks under correction: edits are made, taken back and made again."""

from collections.abc import Iterable

from cellmotion.core.errors import InputError
from cellmotion.core.movie import Movie
from cellmotion.core.tracks import Tracks
from cellmotion.linking.editing import cell_edits, link_edits
from cellmotion.linking.editing.edits import Edit
from cellmotion.linking.editing.graph import NONE, CellGraph, Change, Place
from cellmotion.linking.editing.mending import Mender


class Correction:
    """The same edits on the same tracks always give the same result."""

    def __init__(self, tracks: Tracks, movie: Movie | None = None) -> None:
        self.graph, self.movie = CellGraph(tracks), movie
        self.mender = Mender(self.graph, movie.frames if movie else ())
        self.done: list[tuple[Edit, Change]] = []

    def apply(self, edit: Edit) -> Change:
        """One that is refused changes nothing."""
        graph = self.graph
        change = graph.change = Change()
        try:
            self._carry_out(edit)
            if edit.kind not in ("confirm", "single", "frame"):
                self.mender.mend()
            graph.renumber()
            if not any(graph.after[cell, 1] != NONE for cell in change.cells):
                change.consequences += [("lost the division of", *pair) for pair in change.parted]
        except BaseException:
            graph.take_back(change)
            raise
        self.done.append((edit, change))
        return change

    def replay(self, edits: Iterable[Edit]) -> list[Edit]:
        """Returns those that no longer apply, as when their cell is no longer detected. They still count as done."""
        idle = []
        for edit in edits:
            try:
                self.apply(edit)
            except InputError:
                idle.append(edit)
                self.done.append((edit, Change()))
        return idle

    def undo(self) -> Change:
        change = self.done.pop()[1]
        self.graph.take_back(change)
        return change

    def cell_at(self, place: Place) -> int:
        if (cell := self.graph.at(place)) == NONE:
            y, x = self.graph.position_of(place)[-2:] if len(place) > self.graph.rows.ndim else place[-2:]
            raise InputError(
                f"There is no cell at x = {x:g}, y = {y:g} in frame {place[0]:.0f}. Add one, or pick another."
            )
        return cell

    def _carry_out(self, edit: Edit) -> None:
        graph, mender, kind, places = self.graph, self.mender, edit.kind, edit.places
        if absent := [place[0] for place in places if place[0] not in mender.frames]:
            raise InputError(f"The movie has no frame {absent[0]:.0f}. Count frames from 0.")
        if kind in ("add", "continue", "move", "split"):
            self._check_in_view(places[kind != "add" :])
        if kind == "add":
            cell_edits.add(mender, places)
        elif kind == "continue":
            cell = self.cell_at(places[0])
            link_edits.join(mender, *link_edits.in_order(graph, cell, cell_edits.add(mender, places[1:])))
        elif kind == "frame":
            for cell in graph.in_frames([int(places[0][0])]).tolist():
                graph.set(cell, is_sure=True)
        elif kind == "move":
            cell_edits.move(graph, self.cell_at(places[0]), places[1])
        elif kind == "split":
            self._split(*places)
        else:
            self._on_cells(kind, [self.cell_at(place) for place in places])

    def _check_in_view(self, places: Iterable[Place]) -> None:
        graph = self.graph
        for place in places:
            if len(place) <= graph.rows.ndim:
                raise InputError("The tracks are 3D. Give a place as (frame, z, y, x).")
            position, (low, high) = graph.position_of(place), graph.rows.bounds
            if graph.rows.calibration.field and ((position < low - graph.pixel) | (position > high)).any():
                raise InputError(
                    f"x = {position[-1]:g}, y = {position[-2]:g} lies outside the movie. Pick a place in it."
                )

    def _split(self, place: Place, toward: Place | None = None) -> None:
        cell = self.cell_at(place)
        # After detecting again, the outline may be two already.
        is_two = (
            toward is not None
            and toward[0] == place[0]
            and self.graph.at(toward, cell_edits.SAME_CELL) not in (cell, NONE)
        )
        if not is_two:
            cell_edits.split(self.mender, cell, toward)

    def _on_cells(self, kind: str, cells: list[int]) -> None:
        graph, mender, cell = self.graph, self.mender, cells[0]
        match kind:
            case "remove":
                cell_edits.remove_one(graph, cell)
            case "debris":
                cell_edits.remove(graph, graph.chain(cell))
            case "merge" if cells[1] != cell:
                cell_edits.merge(graph, *cells)
            case "single":
                for one in graph.chain(cell):
                    graph.set(one, is_sure=True)
            case "confirm":
                chain = graph.chain(cell)
                for one in chain:
                    graph.set(one, is_sure=True)
                link_edits.join(mender, chain[0], chain[-1])
            case "join":
                link_edits.join(mender, *link_edits.in_order(graph, *cells))
            case "must":
                link_edits.must(mender, *link_edits.in_order(graph, *cells))
            case "share":
                link_edits.join(
                    mender, *link_edits.in_order(graph, cell, cell_edits.split(mender, cells[1], graph.place(cell)))
                )
            case "cut":
                link_edits.cut(graph, *link_edits.in_order(graph, *cells))
            case "divide":
                link_edits.divide(mender, cell, cells[1:])
            case "death" | "ends":
                link_edits.end(graph, cell, dies=kind == "death")
            case "starts":
                link_edits.start(graph, cell)
