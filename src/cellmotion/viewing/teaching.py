"""The panel's second page: show the detector some cells, and train it on them."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Points
from qtpy.QtWidgets import QFileDialog, QFormLayout, QLabel, QSpinBox, QWidget

import cellmotion as cm
from cellmotion.viewing.canvas import ROLE, LayerChoice
from cellmotion.viewing.form import button, row
from cellmotion.viewing.layers import rings
from cellmotion.viewing.sources import free_path, keywords_for, origin_of
from cellmotion.viewing.tracking import TrackingPage

_HELP = (
    "Where the preview is wrong, mend its outlines or click on the cells. Mark every cell in one part of a frame, "
    "about 50 or more, and then press Train."
)
_USUAL_SECONDS = 60
_MODEL = "model.onnx"


class TeachingPage(QWidget):
    def __init__(self, page: TrackingPage) -> None:
        super().__init__()
        self.page, self.canvas, self.tasks = page, page.canvas, page.tasks

        def can_teach(layer: Any) -> bool:
            return isinstance(layer, Labels | Points) and layer.metadata.get(ROLE) in (None, "lesson")

        self.lesson = LayerChoice(self.canvas.viewer, can_teach)
        self.seconds = QSpinBox(minimum=5, maximum=36_000, value=_USUAL_SECONDS, suffix=" s")
        guarded = self.tasks.guarded
        self.outline_button = button("Mend outlines", guarded(self.mend), "Copy the preview into a layer to paint in.")
        self.click_button = button("Click cells", guarded(self.click), "Add a layer in which to click on each cell.")
        self.train_button = button("Train", guarded(self.train))
        layout = QFormLayout(self)
        layout.addRow(QLabel(_HELP, wordWrap=True))
        layout.addRow(row(self.outline_button, self.click_button))
        layout.addRow("Learn from", self.lesson)
        layout.addRow("for", self.seconds)
        layout.addRow(row(self.train_button, button("Save the model as…", guarded(self._ask_where))))

    def _movie_layer(self) -> Any:
        if self.page.request()[0].kind != "movie" or self.page.source.layer.ndim != 3:
            raise cm.InputError("The detector learns from a 2D movie. Choose one as the layer on the first page.")
        return self.page.source.layer

    def _lesson_layer(self, kind: str, empty: Any, **keywords: Any) -> Any:
        """Each movie gets its own, which nothing replaces."""
        movie = self._movie_layer()
        own = [one for one in self.canvas.with_role("lesson") if one.metadata["of"] == (movie.unique_id, kind)]
        if not own:
            keywords |= {name: getattr(movie, name) for name in ("scale", "units", "translate", "axis_labels")}
            metadata = {ROLE: "lesson", "of": (movie.unique_id, kind)}
            own = [getattr(self.canvas.viewer, f"add_{kind}")(empty, metadata=metadata, **keywords)]
        self.lesson.choose(own[0])
        own[0].visible = True
        self.canvas.viewer.layers.selection.active = own[0]
        return own[0]

    def mend(self) -> None:
        import zarr

        movie = self._movie_layer()
        shape = movie.data.shape[:3]
        # Only frames that are painted take any memory.
        layer = self._lesson_layer(
            "labels", zarr.zeros(shape, chunks=(1, *shape[1:]), dtype="uint16"), name="outlines to learn"
        )
        frame, found = self.page.previewed or (-1, None)
        if (
            frame == self.canvas.frame_in_view(movie)
            and found
            and found.labels is not None
            and not layer.data[frame].any()
        ):
            layer.data[frame] = found.labels[frame][_region(movie)]
            layer.refresh()
            self.canvas.show([], "preview")
        layer.selected_label, layer.mode = int(layer.data[self.canvas.frame_in_view(movie)].max()) + 1, "paint"

    def click(self) -> None:
        looks = rings(
            self.page.previewed[1]
            if self.page.previewed
            else cm.Detections(frame=np.zeros(0), position=np.zeros((0, 2)))
        )
        self._lesson_layer("points", np.zeros((0, 3)), ndim=3, name="cells to learn", **looks).mode = "add"

    def train(self) -> None:
        movie, options, lesson = self._movie_layer(), self.page.request()[1], self.lesson.layer
        if lesson is None:
            raise cm.InputError("There is nothing to learn from yet. Press Mend outlines or Click cells.")
        if lesson.metadata.get("of", [movie.unique_id])[0] != movie.unique_id:
            raise cm.InputError(f"{lesson.name} belongs to another movie. Choose that movie, or mark this one.")
        whole_movie = self.page.whole_movie()
        own = keywords_for(cm.settings.Training, options) | {"seconds": self.seconds.value()}
        marks = _clicks(lesson, movie, self.canvas.frame_in_view(movie)) if isinstance(lesson, Points) else None
        painted, now = lesson.data, self.canvas.frame_in_view(movie)
        folder = self.page.out()
        lessons = free_path(folder.with_name(f"{folder.name}_model"))

        def work() -> cm.Model:
            files = cm.save_lessons(whole_movie(), _outlines(painted, now) if marks is None else marks, lessons)
            # In a process of its own: PyTorch's compiler and some OpenGL drivers crash when loaded together.
            self.tasks.command(["train", *files], own | {"out": lessons / _MODEL}, "Training", own["seconds"])
            return cm.load_model(lessons / _MODEL)

        def use(model: cm.Model) -> None:
            self.tasks.say(f"F1 {model.card.scores['f1']:.2f} on cells that were held out. The model is in {lessons}.")
            self.page.form.fields["model"].setText(str(lessons / _MODEL))
            lesson.visible = False  # or it would hide the preview
            self.page.preview()

        self.tasks.start("Training", work, use)

    def _ask_where(self) -> None:
        if not (model := Path(self.page.form.fields["model"].text().strip())).is_file():
            raise cm.InputError("There is no model yet. Press Train first.")
        if (path := QFileDialog.getSaveFileName(self, "Save the model", model.name, "Models (*.onnx)")[0]) and Path(
            path
        ) != model:
            self.page.form.fields["model"].setText(str(shutil.copyfile(model, path)))


def _outlines(painted: Any, now: int) -> dict[int, np.ndarray]:
    """The frames that have any. A layer without a time axis belongs to the frame in view."""
    frames = [(now, painted)] if painted.ndim == 2 else ((frame, painted[frame]) for frame in range(painted.shape[0]))
    return {frame: image for frame, one in frames if (image := np.array(one)).any()}


def _clicks(layer: Points, movie: Any, now: int) -> dict[int, np.ndarray]:
    """By way of the viewer's coordinates, since the layer may have a scale of its own."""
    world = [(0.0,) * (3 - layer.ndim) + tuple(layer.data_to_world(place)) for place in layer.data]
    places = np.array([movie.world_to_data(one) for one in world]).reshape(-1, 3)
    frames = np.rint(places[:, 0]) if layer.ndim == 3 else np.full(len(places), now)
    return {int(frame): places[frames == frame, 1:] for frame in np.unique(frames)}


def _region(movie: Any) -> tuple[slice, ...]:
    """Of the whole frame, which a layer of a cropped run shows."""
    shown = origin_of(movie).movie
    return shown.region if isinstance(shown, cm.Movie) else tuple(slice(0, size) for size in movie.data.shape[1:3])
