"""The one panel, with its three pages and the task that they share."""

import napari
from qtpy.QtWidgets import QScrollArea, QTabWidget, QVBoxLayout, QWidget

from cellmotion.viewing.canvas import Canvas
from cellmotion.viewing.measures import MeasuresPage
from cellmotion.viewing.tasks import Tasks
from cellmotion.viewing.teaching import TeachingPage
from cellmotion.viewing.tracking import TrackingPage

_WIDTH = 370


class Panel(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.tasks, self.pages = Tasks(), QTabWidget()
        self.tracking = TrackingPage(Canvas(napari_viewer), self.tasks)
        self.teaching, self.measures = TeachingPage(self.tracking), MeasuresPage(self.tracking)
        for title, page in ("Track", self.tracking), ("Teach", self.teaching), ("Measure", self.measures):
            self.pages.addTab(area := QScrollArea(widgetResizable=True), title)
            area.setWidget(page)
        layout = QVBoxLayout(self)
        layout.addWidget(self.pages, stretch=1)
        layout.addWidget(self.tasks)
        self.setMinimumWidth(_WIDTH)
        self.tasks.busy.connect(self.pages.setDisabled)
        self.tracking.tracked.connect(self.measures.choice.choose)
