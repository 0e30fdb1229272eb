"""Presses the effect's buttons without the panel."""

from editing import settle
from slicefill_effect.controller import Controller


def told(editor, button="interpolate"):
    """With a new controller, so that nothing is remembered outside the scene.

    Returns the headline and then the notes, each on a line.
    """
    controller = Controller(editor)
    getattr(controller, button)()
    settle(controller)
    controller.close()
    return "\n".join([controller.message, *(note.text for note in controller.notes)])


def tick(editor, flag, value=True):
    Controller(editor).set_flag(flag, value)


def press(editor, button="interpolate"):
    """Returns the headline."""
    return told(editor, button).splitlines()[0]
