"""The effect's widgets. Values come from signals, since Qt's bindings disagree about getters."""

from __future__ import annotations

from typing import Any

import qt
import slicer

from slicefill.advice import counted

from .controller import Controller
from .pull import selected_segment
from .settings import CHOICES, read_settings
from .strip import DOUBTFUL, DRAWN, EMPTY, FILLED, Strip
from .tags import EXTEND, JOIN, LEAVE, Tags
from .wording import Note

SHORTCUT = "Ctrl+I"
_IDLE_POLL = 100  # ms
_MOST_NOTES = 200
_NOTES_HEIGHT = 100  # pixels
_COLOURS = {DRAWN: "#14508c", FILLED: "#8cc8f0", DOUBTFUL: "#e69f00", EMPTY: "#d8d8d8"}
_STRIP_WIDTH, _STRIP_HEIGHT = 800, 20  # pixels, before the strip is fitted to the panel


def _picture(strip: Strip | None) -> Any:
    states = strip.states if strip else [EMPTY]
    width = max(_STRIP_WIDTH // len(states), 1)
    picture = qt.QPixmap(width * len(states), _STRIP_HEIGHT)
    picture.fill(qt.QColor("white"))
    painter = qt.QPainter()
    painter.begin(picture)
    for index, state in enumerate(states):
        cell = qt.QRect(index * width, 0, width - width // 8, _STRIP_HEIGHT)
        painter.fillRect(cell, qt.QColor(_COLOURS[state]))
        if strip and strip.first + index == strip.next_slice:
            mark = qt.QRect(index * width, 0, width - width // 8, _STRIP_HEIGHT // 3)
            painter.fillRect(mark, qt.QColor("black"))
    painter.end()
    return picture


def _plain_label() -> Any:
    """For text with segment names in it, which Qt would otherwise read as HTML."""
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.setWordWrap(True)
    policy = qt.QSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
    policy.setHeightForWidth(True)
    label.setSizePolicy(policy)  # a long name must not widen the panel
    return label


def _row(*widgets: Any) -> Any:
    row = qt.QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def _offer(box: Any, choice: str) -> None:
    if box.findText(choice) < 0:
        box.addItem(choice)


class Panel:
    def __init__(self, editor: Any) -> None:
        self.editor = editor
        self.controller = controller = Controller(editor)
        self._connections: list[tuple[Any, Any]] = []
        self._shown_strip: Strip | None = None
        self._shown_message = ""
        self._shown_notes: list[Note] = []
        self._owner: Any = None  # the editor's widget
        self.shortcut: Any = None

        self.interpolate = self._button("Interpolate", controller.interpolate)
        self.interpolate.setToolTip(f"Fill the slices between the drawn ones ({SHORTCUT})")
        self.interpolate.setStyleSheet("QPushButton { font-weight: bold; }")
        self.interpolate.setMinimumHeight(36)
        self.preview = qt.QCheckBox("Preview while I draw")
        self.preview.setToolTip("Stripes show what Interpolate would add. They are not saved")
        self._connect(self.preview.toggled, self._set_previewing)
        self.progress = qt.QProgressBar()
        self.cancel = self._button("Cancel", controller.cancel)
        self.status, self.caption = _plain_label(), _plain_label()
        self.notes = qt.QListWidget()
        self.notes.setWordWrap(True)
        self.notes.setAlternatingRowColors(True)
        self.notes.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
        self.notes.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.notes.setFixedHeight(_NOTES_HEIGHT)
        self.notes.setToolTip("Click a finding to go there")
        self._connect(self.notes.itemClicked, self._go_to)
        self.strip = qt.QLabel()
        self.strip.setScaledContents(True)
        # Or Slicer widens its panel to the picture's own width.
        self.strip.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.strip.setFixedHeight(_STRIP_HEIGHT)
        self.strip.setPixmap(_picture(None))
        legend = [f'<span style="color:{c}">&#9632;</span> {name}' for name, c in _COLOURS.items()]
        self.next_slice = self._button("Next slice to draw", controller.jump_to_next_slice)
        self.next_slice.setToolTip("Go to the least certain slice, which the strip marks in black")
        self.clear = self._button("Clear filled slices", controller.clear)
        self.join = self._flag("Join all its gaps", JOIN)
        self.join.setToolTip("Fill the selected segment even where it seems to be two things")
        self.extend = self._flag("Extend its ends", EXTEND)
        self.extend.setToolTip("Carry the selected segment on beyond its outermost drawn slices")
        self.leave = self._flag("Leave it alone", LEAVE)
        self.leave.setToolTip("Neither fill nor clear the selected segment")
        self.fill_erased = self._button("Fill its erased slices", controller.fill_erased)
        self.set_up_gpu = self._button("Use the GPU (downloads about 1 GB)", controller.set_up_gpu)

        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)  # a form misplaces the rows after a hidden one
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(_row(self.interpolate, self.preview))
        layout.addLayout(_row(self.progress, self.cancel))
        key = qt.QLabel(" &nbsp; ".join(legend))
        key.setWordWrap(True)
        for widget in (self.status, self.notes, self.caption, self.strip, key):
            layout.addWidget(widget)
        layout.addLayout(_row(self.join, self.extend))
        layout.addWidget(self.leave)
        layout.addWidget(self.fill_erased)
        layout.addLayout(_row(self.next_slice, self.clear))
        form = qt.QFormLayout()
        layout.addLayout(form)
        self.choices = {name: qt.QComboBox() for name in CHOICES}
        for name, box in self.choices.items():
            box.addItems(list(CHOICES[name]))
            self._connect(box.currentTextChanged, self._setter(name))
            form.addRow(f"{name}:", box)
        layout.addWidget(self.set_up_gpu)

        self._timer = qt.QTimer()
        self._connect(self._timer.timeout, self._poll)
        self._show_state()

    def set_active(self, active: bool) -> None:
        self.controller.strip_wanted = active
        self.show_settings()
        self._show_state()

    def show_settings(self) -> None:
        for name, value in read_settings(self.editor.parameterSetNode()).items():
            box = self.choices[name]
            box.blockSignals(True)
            _offer(box, value)  # it may be a GPU, in a scene from another computer
            box.setCurrentIndex(box.findText(value))
            box.blockSignals(False)

    def close(self) -> None:
        """Connections that remain would keep the effect alive."""
        self._stop()
        for signal, slot in self._connections:
            signal.disconnect(slot)
        if self.shortcut:
            self.shortcut.setEnabled(False)

    def _stop(self) -> None:
        self._timer.stop()
        self.controller.close()

    def _connect(self, signal: Any, slot: Any) -> None:
        signal.connect(slot)
        self._connections.append((signal, slot))

    def _acting(self, action: Any) -> Any:
        def act() -> None:
            action()
            self._show_state()

        return act

    def _setter(self, name: str) -> Any:
        return lambda value: self.editor.setParameter(name, value)

    def _button(self, text: str, action: Any) -> Any:
        button = qt.QPushButton(text)
        self._connect(button.clicked, self._acting(action))
        return button

    def _flag(self, text: str, name: str) -> Any:
        box = qt.QCheckBox(text)
        self._connect(box.toggled, lambda ticked: self.controller.set_flag(name, ticked))
        return box

    def _go_to(self, item: Any) -> None:
        self.controller.go_to(self._shown_notes[self.notes.row(item)])
        self._show_state()

    def _set_previewing(self, previewing: bool) -> None:
        self.controller.set_previewing(previewing)
        self._show_state()

    def _install_shortcut(self) -> None:
        """On the whole editor, once the panel is in it, so that it works while painting."""
        owner = self.widget
        while owner and not owner.inherits("qMRMLSegmentEditorWidget"):
            owner = owner.parentWidget()
        if owner:
            self._owner = owner
            self._connect(owner.destroyed, self._stop)  # older Slicers never call `close`
            self.shortcut = qt.QShortcut(owner)
            self.shortcut.setKey(qt.QKeySequence(SHORTCUT))
            self._connect(self.shortcut.activated, self._acting(self.controller.interpolate))

    def _poll(self) -> None:
        if not self.shortcut:
            self._install_shortcut()
        # Another module hides the editor. So does reloading it, which makes a new one.
        self.controller.editor_visible = bool(self._owner and self._owner.isVisible())
        self.controller.poll()
        self._show_state()

    def _show_message(self, message: str, notes: list[Note]) -> None:
        self.status.setVisible(bool(message))
        self.notes.setVisible(bool(notes))
        if (message, notes) == (self._shown_message, self._shown_notes):
            return
        self.status.setText(message)
        if notes != self._shown_notes:
            self.notes.clear()
            self.notes.addItems([note.text for note in notes[:_MOST_NOTES]])
        self._shown_message, self._shown_notes = message, notes
        if message and not self.controller.strip_wanted:  # another effect is showing its panel
            rest = (
                f" SliceFill lists {counted(len(notes), 'finding')}: {notes[0].text}"
                if notes
                else ""
            )
            slicer.util.showStatusMessage(message + rest, 5000)

    def _show_flags(self) -> None:
        segment = selected_segment(self.editor)
        tags = Tags.of(segment) if segment else Tags()
        ticks = (tags.is_joined, tags.is_extended, tags.is_left_alone)
        for box, ticked in zip((self.join, self.extend, self.leave), ticks):
            box.setEnabled(bool(segment))
            box.blockSignals(True)
            box.setChecked(ticked)
            box.blockSignals(False)

    def _show_state(self) -> None:
        controller = self.controller
        job, strip = controller.job, controller.strip
        if job or controller.strip_wanted or controller.preview_wanted or not self.shortcut:
            self._timer.start(0 if job else _IDLE_POLL)
        else:
            self._timer.stop()
        self.progress.setVisible(bool(job and job.shows_progress))
        self.cancel.setVisible(bool(job and job.shows_progress))
        self.progress.setValue(int(100 * job.done) if job else 0)
        self.next_slice.setEnabled(bool(strip and strip.next_voxel))
        self.fill_erased.setVisible(bool(strip and strip.has_erased))
        self.set_up_gpu.setVisible(controller.lacks_gpu_libraries())
        if job and job.shows_progress and not controller.strip_wanted:  # the bar is hidden
            self._show_message(f"SliceFill is working: {job.done:.0%}", [])
        else:
            self._show_message(controller.message, controller.notes)
        if controller.strip_wanted and not job:
            self._show_flags()
        if strip is not self._shown_strip:
            self._shown_strip = strip
            self.strip.setPixmap(_picture(strip))
            self.caption.setText(strip.caption if strip else "")
        for device in controller.usable_devices():
            _offer(self.choices["Device"], device)
