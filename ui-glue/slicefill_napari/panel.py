"""The plugin's widgets."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image, Labels
from qtpy import QtWidgets as widgets
from qtpy.QtCore import Qt

import slicefill

from .controller import Controller, Settings

_MOST_REMARKS = 200  # a stack of particles can have thousands


def _row(*members: widgets.QWidget) -> widgets.QHBoxLayout:
    row = widgets.QHBoxLayout()
    for member in members:
        row.addWidget(member)
    return row


def _button(text: str, tip: str, action: Callable[[], None]) -> widgets.QPushButton:
    button = widgets.QPushButton(text)
    button.setToolTip(tip)
    button.clicked.connect(lambda: action())
    return button


def _label_list(tip: str) -> widgets.QLineEdit:
    field = widgets.QLineEdit()
    field.setPlaceholderText("label numbers")
    field.setToolTip(tip)
    return field


class _LayerChoice(widgets.QComboBox):
    """Takes the topmost layer of its kind, until the user chooses."""

    def __init__(self, layers: Any, kind: Any, is_optional: bool) -> None:
        super().__init__()
        self._layers, self._kind = layers, kind
        self._extra = [None] if is_optional else []
        self._offered: list = []
        self._is_chosen = False
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._note_choice)
        for event in (layers.events.inserted, layers.events.removed, layers.events.renamed):
            event.connect(self._refresh)
        self._refresh()

    def layer(self) -> Any:
        return self._offered[self.currentIndex()] if self._offered else None

    def _note_choice(self) -> None:
        self._is_chosen = True

    def _refresh(self) -> None:
        before = self.layer()
        found = [layer for layer in reversed(self._layers) if isinstance(layer, self._kind)]
        self._offered = found + self._extra
        self.clear()
        self.addItems(["None" if layer is None else layer.name for layer in self._offered])
        if self._is_chosen and before in self._offered:
            self.setCurrentIndex(self._offered.index(before))


class Panel(widgets.QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        # napari wraps its viewer, and every layer that is reached through it, anew each time.
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.controller = controller = Controller(viewer, self)
        self.labels = _LayerChoice(viewer.layers, Labels, is_optional=False)
        self.image = _LayerChoice(viewer.layers, Image, is_optional=True)
        self.method = widgets.QComboBox()
        self.method.addItems(slicefill.METHODS)
        self.join = _label_list("Labels whose gaps are all filled, however long or far apart")
        self.exclude = _label_list("Labels that are neither filled nor cleared")
        self.extend = widgets.QCheckBox("Extend the ends")
        self.extend.setToolTip("Carry each object on beyond its outermost drawn slices")
        self.only_selected = widgets.QCheckBox("Only the selected label")

        self.interpolate = _button(
            "Interpolate",
            "Fill the slices between the drawn ones, as one undo step",
            lambda: controller.interpolate(self._settings()),
        )
        self.interpolate.setStyleSheet("font-weight: bold; padding: 8px")
        self.progress = widgets.QProgressBar()
        self.cancel = _button("Cancel", "Stop, and change nothing", controller.cancel)
        self.status = widgets.QLabel()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.findings = widgets.QListWidget()
        self.findings.setWordWrap(True)
        self.findings.setSpacing(2)
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.findings.setToolTip("Click a finding to go there")
        self.findings.clicked.connect(lambda at: controller.go_to(controller.remarks[at.row()]))
        self.next_slice = _button("Next slice to draw", "Go to the least certain slice", self._next)
        self.fill_erased = _button(
            "Fill its erased slices",
            "Those of the selected label",
            lambda: controller.fill_erased(self._settings()),
        )
        self.clear = _button(
            "Clear filled slices",
            "Leave what you drew, corrected or erased",
            lambda: controller.clear(self._settings()),
        )
        self.save = _button(
            "Save with record…", "So that you can correct and repeat another day", self._save
        )
        self._lay_out()
        controller.changed.connect(self._show_state)
        controller.progressed.connect(self.progress.setValue)
        self._show_state()

    def _lay_out(self) -> None:
        form = widgets.QFormLayout(self)
        form.addRow("Labels:", self.labels)
        form.addRow("Image:", self.image)
        form.addRow(self.interpolate)
        form.addRow(_row(self.progress, self.cancel))
        for member in (self.status, self.findings, self.fill_erased, self.next_slice):
            form.addRow(member)
        form.addRow(_row(self.clear, self.save))
        form.addRow("Method:", self.method)
        form.addRow("Join:", self.join)
        form.addRow("Leave alone:", self.exclude)
        form.addRow(self.extend)
        form.addRow(self.only_selected)

    def _settings(self) -> Settings:
        return Settings(
            self.labels.layer(),
            self.image.layer(),
            self.method.currentText(),
            self.only_selected.isChecked(),
            self.join.text(),
            self.exclude.text(),
            self.extend.isChecked(),
        )

    def _next(self) -> None:
        if self.controller.next_slice:
            self.controller.go_to(self.controller.next_slice)

    def _save(self) -> None:
        if layer := self.labels.layer():
            start = layer.source.path or f"{layer.name}.tif"
            path, _ = widgets.QFileDialog.getSaveFileName(
                self, "Save", start, "TIFF (*.tif *.tiff)"
            )
            if path:
                self.controller.save(layer, path)

    def _show_state(self) -> None:
        controller = self.controller
        self.progress.reset()
        for member in (self.progress, self.cancel):
            member.setVisible(controller.job is not None)
        self.status.setText(controller.message)
        self.findings.clear()
        self.findings.addItems([remark.text for remark in controller.remarks[:_MOST_REMARKS]])
        self.fill_erased.setVisible(controller.has_erased)
        self.next_slice.setEnabled(controller.next_slice is not None)
