"""The panel's first page: choose, preview, track, and open the results."""

from __future__ import annotations

import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Points
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

import cellmotion as cm
from cellmotion.viewing.canvas import ROLE, Canvas, LayerChoice, place_on
from cellmotion.viewing.form import OptionsForm, button, row
from cellmotion.viewing.layers import cell_layers, to_layers
from cellmotion.viewing.sources import Source, keywords_for, origin_of
from cellmotion.viewing.tasks import Tasks

_COMMAND_HEIGHT = 64


class TrackingPage(QWidget):
    tracked = Signal(object)
    """With the new layer of tracks."""
    keep_changed = Signal(str)

    def __init__(self, canvas: Canvas, tasks: Tasks) -> None:
        super().__init__()
        self.canvas, self.tasks, self.keep = canvas, tasks, ""
        self.previewed: tuple[int, cm.Detections] | None = None
        self._preview: tuple[Any, dict[str, Any], cm.Preview] | None = None
        self._server: cm.ReviewServer | None = None
        self._movies_in_memory: dict[Path, Any] = {}
        self._linked_into: set[Path] = set()

        def is_input(layer: Any) -> bool:
            return (
                isinstance(layer, Image | Labels | Points)
                and not layer.metadata.get(ROLE)
                and origin_of(layer).tracks is None
            )

        self.source = LayerChoice(canvas.viewer, is_input)
        self.images = LayerChoice(canvas.viewer, lambda layer: isinstance(layer, Image), "none")
        self.all_movies, self.form, self.folder = QCheckBox("Track all movies in it"), OptionsForm(), QLineEdit()
        self.command = QPlainTextEdit(readOnly=True, maximumHeight=_COMMAND_HEIGHT)
        guarded = tasks.guarded
        self.preview_button = button("Preview", guarded(self.preview), "Find the cells in the frame in view.")
        self.track_button = button("Track", guarded(self.track))
        self.report_button = button("Report", guarded(self.open_report))
        self.review_button = button("Review", guarded(self.open_review), "Correct the tracks in the browser.")
        self.reload_button = button("Reload", guarded(self.reload), "Show the results as they are now, after a review.")
        self._layout = layout = QFormLayout(self)
        layout.addRow("Layer", self.source)
        layout.addRow(
            "or open a", row(button("File…", guarded(self._ask_file)), button("Folder…", guarded(self._ask_folder)))
        )
        layout.addRow("Its images", self.images)
        for widget in self.all_movies, self.form:
            layout.addRow(widget)
        layout.addRow("Results in", row(self.folder, button("…", self._ask_results)))
        layout.addRow(row(self.preview_button, self.track_button))
        layout.addRow(row(self.report_button, self.review_button, self.reload_button))
        layout.addRow(self.command)
        self.source.currentIndexChanged.connect(guarded(self._source_changed))
        for signal in (
            self.form.changed,
            self.folder.textChanged,
            self.all_movies.toggled,
            self.images.currentIndexChanged,
        ):
            signal.connect(self.show_command)
        guarded(self._source_changed)()

    # ---- What is chosen

    def _source_changed(self) -> None:
        layer, self.previewed = self.source.layer, None
        self._layout.setRowVisible(self.images, isinstance(layer, Labels | Points))
        self.keep = "" if layer is None else origin_of(layer).options.get("keep", "")
        self.keep_changed.emit(self.keep)
        self.all_movies.setChecked(False)
        self._layout.setRowVisible(self.all_movies, layer is not None and "position" in origin_of(layer).options)
        if layer is not None:
            self.folder.setText(str(origin_of(layer).folder or Source.of(layer).usual_folder(layer.name)))
        self.show_command()

    def request(self) -> tuple[Source, dict[str, Any]]:
        """What is chosen, and the keywords of `cm.run` for it."""
        source = Source.of(self.source.layer)
        replaced = {"keep", *["position"] * self.all_movies.isChecked()}
        if self.form.options().get("model"):  # what was settled for another network does not hold for this one
            replaced |= set(cm.detectors.UNetDetector.model_fields)
        usual = {name: value for name, value in source.options.items() if name not in replaced}
        options = self.form.over(usual, source.kind == "movie") | ({"keep": self.keep} if self.keep else {})
        if source.kind != "movie" and self.images.layer is not None:
            options["images"] = Source.of(self.images.layer).data
        return source, options

    def of_the_layer(self, settings: Any) -> dict[str, Any]:
        """Those options for that class of `cm.settings`, with the frames counted as the layer has them."""
        source, options = self.request()
        own = keywords_for(
            settings, {"position": source.options.get("position")} | options, ("frames", "images", "save_map")
        )
        return own | {"frames": source.options.get("frames")}

    def whole_movie(self) -> Callable[[], cm.Movie]:
        """Opens what the layer shows, in any thread."""
        reading = self.of_the_layer(cm.settings.MovieSettings)
        return partial(cm.open_movie, self.request()[0].data, **reading | {"roi": None})

    def out(self) -> Path:
        if not self.folder.text().strip():
            raise cm.InputError("Name a folder for the results.")
        return Path(self.folder.text().strip()).expanduser().absolute()

    def show_command(self, *_: object) -> None:
        try:
            self.command.setPlainText(_commands(*self.request(), self.out()))
        except cm.InputError:  # it is said when a button is pressed, and not while the user types
            self.command.setPlainText("")

    def _ask_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "A movie, or tracks")[0]:
            self.open(Path(path))

    def _ask_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "A folder of frames, movies or results"):
            self.open(Path(path))

    def _ask_results(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "A folder for the results"):
            self.folder.setText(path)

    def open(self, path: Path) -> None:
        """With the options that say how to read it."""
        reading = keywords_for(cm.settings.MovieSettings, self.form.options(), ("frames", "roi", "channel"))

        def show(layers: list[Any]) -> None:
            if images := [layer for layer in self.canvas.show(layers) if isinstance(layer, Image)]:
                self.source.choose(images[0])
                self.all_movies.setChecked("position" in origin_of(images[0]).options and "position" not in reading)

        self.tasks.start("Opening", lambda: to_layers(path, **reading), show)

    # ---- Previewing

    def preview(self) -> None:
        layer, source = self.source.layer, self.request()[0]
        if source.kind == "points":
            raise cm.InputError("Points need no detection. Press Track to link them.")
        options = self.of_the_layer(cm.settings.DetectSettings) | {"preset": self.request()[1].get("preset")}
        frame, known, identity = self.canvas.frame_in_view(layer), self._preview, source.path or id(source.data)

        def work() -> tuple[cm.Preview, cm.Detections]:
            is_known = known is not None and known[0] == identity and known[1] == options
            preview = known[2] if known and is_known else cm.Preview(source.data, **options)
            return preview, preview.frame(frame)

        def show(result: tuple[cm.Preview, cm.Detections]) -> None:
            preview, found = result
            is_again = known is not None and known[2] is preview
            self._preview, self.previewed = (identity, options, preview), (frame, found)
            data, keywords, kind = cell_layers(found, place_on(layer, found.ndim, options["frames"]))[0]
            earlier = self.canvas.with_role("preview")
            if is_again and earlier and isinstance(earlier[0], Labels):  # far quicker than a new layer
                earlier[0].data = data
            else:
                (added,) = self.canvas.show([(data, keywords | {"name": "preview", "opacity": 1.0}, kind)], "preview")
                if isinstance(added, Labels):
                    added.contour = 1
            self.tasks.say(f"{len(found)} cells in frame {frame}.")

        self.tasks.start("Looking", work, show)

    # ---- Tracking

    def track(self) -> None:
        layer, (source, options), out = self.source.layer, self.request(), self.out()
        if source.kind == "points" and out not in self._linked_into and any(out.glob("*.csv")):
            raise cm.InputError(f"{out} already holds tables, which linking could replace. Choose another folder.")
        self._linked_into |= {out} if source.kind == "points" else set()
        self.stop_review()
        self._movies_in_memory[out] = None if source.path or source.kind == "points" else source.data

        def work() -> Any:
            return (
                _linked(source.data, out, options) if source.kind == "points" else cm.run(source.data, out, **options)
            )

        def show(result: Any) -> None:
            if isinstance(result, cm.Experiment):
                for name, reason in result.failures.items():
                    self.tasks.say(f"{name} failed: {cm.as_options(reason)}")
                self.tasks.say(
                    f"{sum(not one.error for one in result.movies)} movies are done. The report has them all."
                )
                if result.movies[0].error:
                    return
                result = cm.open_results(result.movies[0].folder)
            self._show_tracks(result if isinstance(result, cm.Tracks) else result.tracks, layer, options, out)

        self.tasks.start("Tracking", work, show)

    def _show_tracks(self, tracks: cm.Tracks, layer: Any, options: dict[str, Any], out: Path) -> None:
        frames = keywords_for(cm.settings.MovieSettings, options).get("frames")
        self.keep = options.get("keep", "")
        self.keep_changed.emit(self.keep)
        self.canvas.show([], "preview")
        self.canvas.remove_results(out)
        added = self.canvas.show(cell_layers(tracks, place_on(layer, tracks.ndim, frames), out, options))
        self.tasks.say(f"{len(tracks.ids)} tracks, in {out}.")
        if len(tracks):
            self.tracked.emit(added[-1])

    # ---- The results

    def open_report(self) -> None:
        if not (pages := [page for name in ("report.html", "index.html") if (page := self.out() / name).is_file()]):
            raise cm.InputError(f"{self.out()} holds no report yet. Press Track first.")
        webbrowser.open(pages[0].as_uri())

    def open_review(self) -> None:
        movie = self._movies_in_memory.get(out := self.out())

        def show(server: cm.ReviewServer) -> None:
            self._server = server
            webbrowser.open(server.address)
            self.tasks.say("Every edit is saved at once. Press Finish in the page, and then Reload here.")

        if self._server is not None and self._server.folder == out:
            show(self._server)
        else:
            self.stop_review()
            self.tasks.start("Opening", lambda: cm.ReviewServer(out, movie).start(), show)

    def stop_review(self) -> None:
        if self._server is not None:
            self._server.stop()
        self._server = None

    def reload(self) -> None:
        layer, out = self.source.layer, self.out()

        def show(stored: Any) -> None:
            if layer is None:
                self.canvas.remove_results(out)
                self.canvas.show(to_layers(stored))
            elif isinstance(stored, cm.StoredRun):
                self._show_tracks(stored.tracks, layer, stored.options, out)
            else:
                self._show_tracks(stored, layer, {}, out)

        self.tasks.start(
            "Opening", lambda: (cm.open_anything if out in self._linked_into else cm.open_results)(out), show
        )


def _commands(source: Source, options: dict[str, Any], out: Path) -> str:
    """What is in memory has no path, and gets a word in capitals."""
    if not isinstance(options.get("images", ""), str | Path):
        options = options | {"images": "IMAGES"}
    if source.kind != "points":
        return cm.command_line("run", source.path or source.kind.upper(), **{"out": out} | options)
    linking, analysing = (keywords_for(one, options) for one in (cm.settings.LinkSettings, cm.settings.AnalysisStep))
    link = cm.command_line("link", out / "points.csv", out=out / "tracks.csv", **linking)
    return link + "\n" + cm.command_line("analyze", out / "tracks.csv", out=out, **analysing)


def _linked(points: np.ndarray, out: Path, options: dict[str, Any]) -> cm.Tracks:
    """By the two commands that the panel shows."""
    found = cm.Detections(frame=np.rint(points[:, 0]), position=points[:, 1:])
    cm.convert(found, out / "points.csv")
    tracks = cm.link(out / "points.csv", out / "tracks.csv", **keywords_for(cm.settings.LinkSettings, options))
    cm.analyze(out / "tracks.csv", out, **keywords_for(cm.settings.AnalysisStep, options))
    return tracks
