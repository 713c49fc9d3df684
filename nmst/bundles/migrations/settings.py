"""From the settings of formats 1 and 2 to today's."""

from nmst.core.state import State
from nmst.models import model_class


def upgrade_settings(state: State) -> None:
    """Moves the training hyperparameters to the record, and leaves only the network's shape."""
    meta, settings = state.meta, state.meta["settings"]
    shape = model_class(meta["architecture"], settings).Config.SHAPE
    meta["settings"] = {key: value for key, value in settings.items() if key in shape}
    meta["record"]["training"] = {key: value for key, value in settings.items() if key not in shape}
    meta.setdefault("cleans_words", False)
