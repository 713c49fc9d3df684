"""From the settings and the record of formats 1 and 2 to today's."""

from nmst.core.state import State


def upgrade_settings(state: State) -> None:
    """Changes a whole model file's State in place."""
    state.meta.setdefault("cleans_words", False)
    settings = state.meta["settings"]
    if state.meta["architecture"] == "joint" and "encoder" not in settings:
        # One rate used to serve both the input and the layers.
        settings.setdefault("input_dropout", settings["dropout"])
