"""Carries progress out of the C library, and exceptions, Ctrl-C among them, past it."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from . import _library


def _is_true(answer: object) -> bool:
    """Not merely truthy: a progress bar's own update may return a count."""
    return isinstance(answer, (bool, np.bool_)) and bool(answer)


@contextmanager
def relayed(
    options: _library.Options | _library.DenserOptions, progress: Callable[[float], object] | None
) -> Iterator[None]:
    raised: list[BaseException] = []

    def relay(_user: None, done: float) -> bool:
        try:
            return bool(raised) or (progress is not None and _is_true(progress(done)))
        except BaseException as exception:
            raised.append(exception)
            return True

    # Python runs a signal's handler as the callback starts, where ctypes would drop what it raises.
    interruptible = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if interruptible or progress is not None:
        options.progress = _library.Progress(relay)
    if interruptible:
        signal.signal(signal.SIGINT, lambda *_: raised.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        if interruptible:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if raised:
            raise raised[0] from None
