"""Presses the effect's buttons without the panel."""

from editing import settle
from slicefill_effect.controller import Controller


def press(editor, button="interpolate"):
    """With a new controller, so that nothing is remembered outside the scene."""
    controller = Controller(editor)
    getattr(controller, button)()
    settle(controller)
    controller.close()
    return controller.message
