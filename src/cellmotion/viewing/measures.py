"""The panel's third page: each track's measures as a table and a plot, tied to the cells in the viewer."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari.layers import Labels, Tracks
from napari.utils.colormaps import AVAILABLE_COLORMAPS, DirectLabelColormap, label_colormap
from qtpy.QtWidgets import QComboBox, QFormLayout, QLineEdit, QTableView, QWidget

import cellmotion as cm
from cellmotion.viewing.canvas import LayerChoice
from cellmotion.viewing.form import button, row
from cellmotion.viewing.layers import finite, outlines_of, rings
from cellmotion.viewing.sources import keywords_for, origin_of
from cellmotion.viewing.table import TableModel
from cellmotion.viewing.tracking import TrackingPage

_BY_TRACK, _COLOURS = "track", "viridis"
_PLOT_HEIGHT, _TABLE_HEIGHT = 190, 130
_WITHIN = 0.75  # cell widths from a centre, for a click to mean that cell


class MeasuresPage(QWidget):
    def __init__(self, page: TrackingPage) -> None:
        super().__init__()
        self.page, self.canvas, self.tasks = page, page.canvas, page.tasks
        self.shown: cm.Tracks | None = None
        """Those that the filter keeps."""
        self.selected: int | None = None
        self.choice = LayerChoice(
            self.canvas.viewer, lambda one: isinstance(one, Tracks) and origin_of(one).tracks is not None
        )
        self.keep = QLineEdit(placeholderText="speed > 0.1 and duration >= 60")
        self.colour, self.along_x, self.along_y = QComboBox(), QComboBox(), QComboBox()
        for box in self.colour, self.along_x, self.along_y:
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.model, self.view = TableModel(), QTableView(minimumHeight=_TABLE_HEIGHT)
        self.view.setModel(self.model)
        self.view.setSortingEnabled(True)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.view.verticalHeader().hide()
        self.plot: Any = FigureCanvasQTAgg(Figure((3, 2), layout="constrained"))
        self.plot.setMinimumHeight(_PLOT_HEIGHT)
        self.axes = self.plot.figure.add_subplot()
        self.measure = self.tasks.guarded(self._measure)
        layout = QFormLayout(self)
        layout.addRow("Tracks", self.choice)
        layout.addRow("Keep", row(self.keep, button("Apply", self.measure)))
        layout.addRow("Colour by", self.colour)
        layout.addRow("Plot", row(self.along_y, self.along_x))
        layout.addRow(self.plot)
        layout.addRow(self.view)
        self.keep.setText(page.keep)
        page.keep_changed.connect(self.keep.setText)
        self.model.modelReset.connect(self._find_the_selected)
        self.keep.returnPressed.connect(self.measure)
        self.choice.activated.connect(self.measure)
        self.colour.currentIndexChanged.connect(self._recolour)
        self.along_x.currentIndexChanged.connect(self._plot)
        self.along_y.currentIndexChanged.connect(self._plot)
        self.view.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.plot.mpl_connect("pick_event", self._dot_picked)
        self.canvas.viewer.mouse_drag_callbacks.append(self._clicked)
        self.destroyed.connect(
            lambda *_, own=self._clicked, all_=self.canvas.viewer.mouse_drag_callbacks: all_.remove(own)
        )
        self._layer: Any = None
        self._plotted = np.zeros(0, int)

    def showEvent(self, event: Any) -> None:
        """Tracks are measured only once somebody looks."""
        super().showEvent(event)
        if self.choice.layer is not self._layer and not self.tasks.is_busy:
            self.measure()

    # ---- Measuring and filtering

    def _measure(self) -> None:
        if (layer := self.choice.layer) is None:
            return
        tracks, keep = origin_of(layer).tracks, self.keep.text().strip()
        options = keywords_for(cm.settings.AnalysisStep, origin_of(layer).options | self.page.form.options(), ("keep",))
        options |= {"keep": keep} if keep else {}
        assert tracks is not None

        def show(analysis: Any) -> None:
            self._layer, self.selected, self.page.keep = layer, None, keep
            self.shown = analysis.with_point_values(analysis.tracks)
            self.model.show(
                analysis.per_track.dropna(axis=1, how="all") if len(analysis.per_track) else analysis.per_track
            )
            self.page.show_command()
            self.canvas.show([], "selection")
            self._filter_layers()
            self._offer_columns()
            self.tasks.say(f"{len(self.model.table)} of {len(tracks.ids)} tracks are kept.")

        self.tasks.start("Measuring", lambda: cm.analyze(tracks, **options), show)

    def _outline_layers(self) -> list[Labels]:
        layers = self.canvas.viewer.layers
        return [one for one in layers if isinstance(one, Labels) and origin_of(one) is origin_of(self._layer)]

    def _filter_layers(self) -> None:
        assert self.shown is not None
        self._layer.visible = bool(len(self.shown))  # napari cannot hold no tracks at all
        if len(self.shown):
            keywords = self.shown.with_drift().to_napari()
            self._layer.color_by = "track_id"  # the one feature that new data keep
            self._layer.data = keywords["data"]
            self._layer.graph = keywords["graph"]
        for layer in self._outline_layers():
            layer.data = outlines_of(self.shown)
            layer.events.selected_label.connect(self._label_picked)

    def _offer_columns(self) -> None:
        assert self.shown is not None
        numeric = [name for name in self.model.table.select_dtypes(["number", "bool"]) if name != "track"]
        columns = list(dict.fromkeys([*self.model.table, "confidence", *self.shown.measured]))
        for box, names, usual in (
            (self.colour, columns, _BY_TRACK),
            (self.along_x, numeric, "duration"),
            (self.along_y, numeric, "speed"),
        ):
            before = box.currentText()
            box.blockSignals(True)
            box.clear()
            box.addItems(names)
            box.setCurrentText(before if before in names else usual)
            box.blockSignals(False)
        self._recolour()
        self._plot()

    def _recolour(self, *_: object) -> None:
        """A column of the table gives a track one colour, and any other each of its rows their own."""
        if (tracks := self.shown) is None or not len(tracks):
            return
        name, table = self.colour.currentText(), self.model.table.set_index("track", drop=False)
        of_rows = {"confidence": tracks.confidence, **tracks.measured}
        values = table[name].reindex(tracks.track) if name in table else pd.Series(of_rows[name])
        is_number = pd.api.types.is_numeric_dtype(values)
        numbers = values.astype(float).to_numpy() if is_number else pd.factorize(values, sort=True)[0]
        numbers = finite({name: numbers}).get(name, np.zeros(len(tracks)))
        self._layer.color_by = "track_id"
        self._layer.features = {name: numbers}
        self._layer.colormap, self._layer.color_by = "turbo" if name == _BY_TRACK else _COLOURS, name
        for layer in self._outline_layers():
            layer.colormap = (
                _label_colours(tracks, numbers) if name in table and name != _BY_TRACK else label_colormap()
            )
        if is_number and name != _BY_TRACK:
            self.colour.setToolTip(f"From {numbers.min():.3g} (dark) to {numbers.max():.3g} (yellow)")

    def _plot(self, *_: object) -> None:
        table, x, y = self.model.table, self.along_x.currentText(), self.along_y.currentText()
        self.axes.clear()
        if x in table and y in table:
            self._plotted, points = table["track"].to_numpy(), table[[x, y]].astype(float).to_numpy()
            self.axes.plot(*points.T, ".", color="#0072B2", markersize=4, picker=4)
            self.axes.plot(*points[self._plotted == self.selected].T, "o", color="#D55E00")
            self.axes.set_xlabel(x, fontsize=8, parse_math=False)
            self.axes.set_ylabel(y, fontsize=8, parse_math=False)
        self.axes.tick_params(labelsize=7)
        self.plot.draw_idle()

    # ---- The selection

    def select(self, track: int) -> None:
        """In the table, the plot and the viewer alike."""
        if self.shown is None or track == self.selected or track not in self.model.table["track"].array:
            return
        self.selected, own, layers = (
            track,
            self.shown.take(self.shown.track == track).with_drift(),
            self.canvas.viewer.layers,
        )
        self._find_the_selected()
        self._plot()
        active, places = layers.selection.active, np.c_[own.frame, own.pixels]
        looks = rings(self.shown) | {
            name: getattr(self._layer, name) for name in ("scale", "units", "translate", "axis_labels")
        }
        self.canvas.show(
            [(places, looks | {"name": f"track {track}", "size": 1.8 * looks["size"]}, "points")], "selection"
        )
        layers.selection.active = active if active in layers else None
        for layer in self._outline_layers():
            layer.selected_label = int(own.label.max())
        nearest = places[np.argmin(np.abs(own.frame - self.canvas.frame_in_view(self._layer)))]
        hidden = list(self.canvas.viewer.dims.not_displayed)
        self.canvas.viewer.dims.set_point(hidden, np.array(self._layer.data_to_world(nearest))[hidden].tolist())

    def _find_the_selected(self) -> None:
        for place in np.flatnonzero(self.model.table["track"] == self.selected):
            self.view.selectRow(int(place))

    def _row_chosen(self, index: Any, _: object) -> None:
        if index.isValid():
            self.select(int(self.model.table["track"].iat[index.row()]))

    def _dot_picked(self, event: Any) -> None:
        self.select(int(self._plotted[event.ind[0]]))

    def _label_picked(self, event: Any) -> None:
        label = event.source.selected_label
        if self.shown is not None and label and len(tracks := self.shown.track[self.shown.label == label]):
            self.select(int(tracks[0]))

    def _clicked(self, viewer: Any, event: Any) -> Any:
        """A click without a drag, while no tool of another layer is in use."""
        start = event.pos
        yield
        while event.type == "mouse_move":
            yield
        is_free = getattr(viewer.layers.selection.active, "mode", "pan_zoom") == "pan_zoom"
        if is_free and self._layer in viewer.layers and np.abs(np.subtract(event.pos, start)).max() < 3:
            self.select_at(event.position)

    def select_at(self, position: Any) -> None:
        """The cell at a place in the viewer's coordinates."""
        if self.shown is None or self.canvas.viewer.dims.ndisplay != 2:
            return
        frame, *place = self._layer.world_to_data(position)
        if len(here := self.shown.take(self.shown.frame == round(frame)).with_drift()):
            apart = np.linalg.norm((here.pixels - place) * (spacing := here.calibration.spacing(here.ndim)), axis=1)
            if apart.min() <= _WITHIN * rings(self.shown)["size"] * spacing[-1]:
                self.select(int(here.track[apart.argmin()]))


def _label_colours(tracks: cm.Tracks, numbers: np.ndarray) -> DirectLabelColormap:
    labels, first = np.unique(tracks.label, return_index=True)
    colours = AVAILABLE_COLORMAPS[_COLOURS].map((numbers[first] - numbers.min()) / (np.ptp(numbers) or 1))
    return DirectLabelColormap(
        color_dict=dict(zip(labels.tolist(), colours, strict=True)) | {0: "transparent", None: "transparent"}
    )
