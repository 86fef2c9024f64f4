"""The options that a user can set. Each field may be left empty."""

from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QLineEdit, QPushButton, QSizePolicy, QWidget

import cellmotion as cm

_FIELDS = {
    "channel": ("Channel", "chosen for you"),
    "diameter": ("Cell width (px)", "estimated"),
    "pixel_size": ("Pixel size (µm)", "from the file"),
    "frame_interval": ("Interval (min)", "from the file"),
    "model": ("Model", "the bundled one"),
}
_UNITS = {"pixel_size": "length_unit", "frame_interval": "time_unit"}
_KINDS = {"judged for you": None, "nuclei": "nuclei", "whole cells": "cells"}


def row(*widgets: QWidget) -> QWidget:
    layout = QHBoxLayout(holder := QWidget())
    layout.setContentsMargins(0, 0, 0, 0)
    holder.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def button(text: str, slot: Any, tip: str = "") -> QPushButton:
    made = QPushButton(text, toolTip=tip)
    made.clicked.connect(slot)
    return made


class OptionsForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: QLineEdit(placeholderText=usual) for name, (_, usual) in _FIELDS.items()}
        self.look_for, self.others = QComboBox(), QLineEdit(placeholderText="as in a command: --min-length 5")
        self.look_for.addItems(_KINDS)
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow("Look for", self.look_for)
        for name, (label, _) in _FIELDS.items():
            layout.addRow(label, self.fields[name])
        layout.addRow("Other options", self.others)
        self.look_for.currentIndexChanged.connect(self.changed)
        for edit in *self.fields.values(), self.others:
            edit.textChanged.connect(self.changed)

    def options(self, of_a_detector: bool = True) -> dict[str, Any]:
        """As keywords of `cm.run`. Masks and points need no detector, and so leave its fields aside."""
        given: dict[str, Any] = {name: text for name, edit in self.fields.items() if (text := edit.text().strip())}
        if kind := _KINDS[self.look_for.currentText()]:
            given["look_for"] = kind
        if not of_a_detector:
            given = {name: value for name, value in given.items() if name in _UNITS}
        return given | cm.parse_options(self.others.text())

    def over(self, usual: dict[str, Any], of_a_detector: bool = True) -> dict[str, Any]:
        """The user's options, and beneath them those of a layer. A size that is typed is in the label's unit."""
        given = self.options(of_a_detector)
        replaced = {unit for name, unit in _UNITS.items() if name in given}
        return {name: value for name, value in usual.items() if name not in replaced} | given
