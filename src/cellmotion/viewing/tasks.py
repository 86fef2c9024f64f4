"""Long work beside the viewer: one task at a time, with a progress bar, a cancel button and a log."""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QGridLayout, QPlainTextEdit, QProgressBar, QPushButton, QWidget

import cellmotion as cm
from cellmotion.viewing.messages import passed_on

_LOG_HEIGHT, _LOG_LINES = 90, 500
_LOOKS_IN_A_SECOND, _COLLECT_MILLISECONDS = 5, 500


class Tasks(QWidget):
    busy = Signal(bool)
    # These cross from the task's thread to the window's.
    _said, _advanced, _ended = Signal(str), Signal(str, int, int), Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.bar, self.cancel_button = QProgressBar(), QPushButton("Cancel", enabled=False)
        self.log = QPlainTextEdit(readOnly=True, maximumHeight=_LOG_HEIGHT, maximumBlockCount=_LOG_LINES)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 0, 0)
        layout.addWidget(self.cancel_button, 0, 1)
        layout.addWidget(self.log, 1, 0, 1, 2)
        self.is_busy, self._stop = False, threading.Event()
        self.cancel_button.clicked.connect(self.cancel)
        self.destroyed.connect(lambda *_, stop=self._stop: stop.set())
        self.destroyed.connect(lambda *_: gc.enable())
        self._collector = QTimer(self, interval=_COLLECT_MILLISECONDS)
        self._collector.timeout.connect(lambda: gc.collect(1))
        self._said.connect(self.say)
        self._advanced.connect(self._show_progress)
        self._ended.connect(self._end)

    def say(self, text: str) -> None:
        self.log.appendPlainText(text)
        self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """For a signal. Bad input gets the message of the command line."""

        def slot(*_: object) -> None:
            try:
                action()
            except cm.InputError as error:
                self.say(_as_message(error))

        return slot

    def start[T](self, label: str, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """`work` runs in another thread, and must touch no widget or layer. `then` gets its result in this one."""
        if self.is_busy:
            raise cm.InputError("Another step is still running. Wait for it, or cancel it.")
        self._stop.clear()
        self._set_busy(True)
        self._show_progress(label, 0, 0)
        threading.Thread(target=self._run, args=(work, then), daemon=True).start()

    def cancel(self) -> None:
        self._stop.set()
        self.bar.setFormat("Cancelling")

    def command(self, words: list[Any], options: dict[str, Any], label: str, seconds: int) -> None:
        """For `work`: run a command of ours that takes about so long, and pass on what it says."""
        arguments = [sys.executable, "-m", *cm.command_words(*words, **options)]
        with subprocess.Popen(
            arguments,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"PYTHONUTF8": "1"},
        ) as process:
            try:
                for elapsed in count():
                    self._watch(label, min(elapsed // _LOOKS_IN_A_SECOND, seconds), seconds)
                    with suppress(subprocess.TimeoutExpired):
                        *notes, last = process.communicate(timeout=1 / _LOOKS_IN_A_SECOND)[1].splitlines() or [""]
                        break
            finally:
                process.kill()
        for note in notes + [last] * (process.returncode == 0):
            self._said.emit(note)
        if process.returncode:
            raise cm.InputError(last.removeprefix("Error: ") or "The command was ended from outside. Try it again.")

    def _watch(self, label: str, done: int, total: int) -> None:
        if self._stop.is_set():
            raise cm.Cancelled
        self._advanced.emit(label, done, total)

    def _run(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        try:
            with passed_on(self._said.emit, logging.INFO), cm.watch_progress(self._watch):
                result = work()
        except BaseException as error:
            result = error
        self._ended.emit(result, then)

    def _end(self, result: Any, then: Callable[[Any], object]) -> None:
        self._set_busy(False)
        self.bar.setRange(0, 1)
        self.bar.reset()
        if isinstance(result, cm.Cancelled):
            self.say("Cancelled.")
        elif isinstance(result, cm.InputError):
            self.say(_as_message(result))
        elif isinstance(result, BaseException):
            self.say(f"This failed through no fault of the input: {type(result).__name__}: {result}")
            raise result
        else:
            self.guarded(lambda: then(result))()

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        # Python collects garbage in whichever thread runs, and Qt crashes if its objects die outside the window's.
        if is_busy:
            gc.disable()
            self._collector.start()
        else:
            self._collector.stop()
            gc.enable()
        self.cancel_button.setEnabled(is_busy)
        self.busy.emit(is_busy)

    def _show_progress(self, label: str, done: int, total: int) -> None:
        if self.is_busy and not self._stop.is_set():
            self.bar.setRange(0, total)
            self.bar.setValue(done)
            self.bar.setFormat(f"{label}: %v of %m")


def _as_message(error: cm.InputError) -> str:
    return f"Error: {cm.as_options(str(error))}"
