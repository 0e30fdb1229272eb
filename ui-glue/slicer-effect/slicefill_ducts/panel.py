"""The module's widgets. Values come from signals, since Qt's bindings disagree about getters."""

from __future__ import annotations

from typing import Any

import qt

from .finder import Finder
from .pull import Choice, scans_in, segments_in
from .tree import Finding

_IDLE_POLL = 300  # ms
_TARGETS = {"Ducts": "ducts", "Ducts and veins": "both", "Vessels": "vessels"}


def _row_of(*widgets: Any) -> Any:
    row = qt.QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


class _Chooser:
    """A list that follows the scene, and keeps its choice through a renaming."""

    def __init__(self, first: dict[str, Choice | None]) -> None:
        self.box = qt.QComboBox()
        self.chosen: Choice | None = None
        self._first = first
        self._choices: dict[str, Choice | None] = {}

    def choose(self, text: str) -> None:
        self.chosen = self._choices[text]

    def offer(self, found: list[Choice]) -> None:
        choices = dict(self._first)
        for choice in found:
            text = choice.name
            while text in choices:  # Slicer lets two nodes have one name
                text += "'"
            choices[text] = choice
        if list(choices.items()) == list(self._choices.items()):
            return
        offered = list(choices.values())
        index = offered.index(self.chosen) if self.chosen in offered else 0
        self._choices, self.chosen = choices, offered[index] if offered else None
        self.box.blockSignals(True)
        self.box.clear()
        self.box.addItems(list(choices))
        self.box.setCurrentIndex(index)
        self.box.blockSignals(False)


class Panel:
    def __init__(self, scene: Any) -> None:
        self.finder = Finder(scene)
        self._connections: list[tuple[Any, Any]] = []
        self._listed: list[Finding] = []
        self._row, self._target, self._is_shown = -1, "ducts", False

        self.scan, self.liver = _Chooser({}), _Chooser({"Find it": None})
        for chooser in self.scan, self.liver:
            self._connect(chooser.box.currentTextChanged, chooser.choose)
        self.target = qt.QComboBox()
        self.target.addItems(list(_TARGETS))
        self._connect(self.target.currentTextChanged, self._set_target)
        self.find = self._button("Find the tree", self._start)
        self.find.setMinimumHeight(36)
        self.progress = qt.QProgressBar()
        self.cancel = self._button("Cancel", self.finder.cancel)
        self.status = qt.QLabel()
        self.status.setTextFormat(qt.Qt.PlainText)  # names are in it
        self.status.setWordWrap(True)
        self.findings = qt.QListWidget()
        self.findings.setWordWrap(True)
        self.findings.setSpacing(3)
        self._connect(self.findings.currentRowChanged, self._select)
        self._connect(self.findings.itemClicked, lambda _: self._select(self._row))
        self.previous = self._button("Previous", lambda: self.findings.setCurrentRow(self._row - 1))
        self.next = self._button("Next", lambda: self.findings.setCurrentRow(self._row + 1))

        self.widget = qt.QWidget()
        form = qt.QFormLayout()
        form.addRow("CT:", self.scan.box)
        form.addRow("Liver:", self.liver.box)
        form.addRow("Look for:", self.target)
        layout = qt.QVBoxLayout(self.widget)
        layout.addLayout(form)
        layout.addWidget(self.find)
        layout.addLayout(_row_of(self.progress, self.cancel))
        layout.addWidget(self.status)
        layout.addWidget(self.findings, 1)
        layout.addLayout(_row_of(self.previous, self.next))
        self._timer = qt.QTimer()
        self._connect(self._timer.timeout, self._poll)
        self._poll()

    def set_shown(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._poll()

    def close(self) -> None:
        """Connections that remain would keep the panel alive."""
        self._timer.stop()
        for signal, slot in self._connections:
            signal.disconnect(slot)
        self.finder.close()

    def _connect(self, signal: Any, slot: Any) -> None:
        signal.connect(slot)
        self._connections.append((signal, slot))

    def _button(self, text: str, action: Any) -> Any:
        def act() -> None:
            action()
            self._poll()

        button = qt.QPushButton(text)
        self._connect(button.clicked, act)
        return button

    def _set_target(self, text: str) -> None:
        self._target = _TARGETS[text]

    def _start(self) -> None:
        if self.scan.chosen:
            self.finder.start(self.scan.chosen, self.liver.chosen, self._target)

    def _select(self, row: int) -> None:
        self._row = row
        if 0 <= row < len(self.finder.findings):
            self.finder.go_to(row)
        self._enable_steps()

    def _enable_steps(self) -> None:
        self.previous.setEnabled(self._row > 0)
        self.next.setEnabled(self._row + 1 < len(self._listed))

    def _poll(self) -> None:
        finder = self.finder
        finder.poll()
        job = finder.job
        if job or self._is_shown:
            self._timer.start(0 if job else _IDLE_POLL)
        else:
            self._timer.stop()
        self.scan.offer(scans_in(finder.scene))
        self.liver.offer(segments_in(finder.scene))
        self.find.setEnabled(bool(self.scan.chosen and not job))
        self.progress.setVisible(bool(job))
        self.cancel.setVisible(bool(job))
        self.progress.setValue(int(100 * job.done) if job else 0)
        self.status.setText(finder.message)
        if finder.findings is not self._listed:
            self._listed, self._row = finder.findings, -1
            self.findings.clear()
            self.findings.addItems([f"{n}. {own.text}" for n, own in enumerate(self._listed, 1)])
        self._enable_steps()
