"""From the weights of formats 1 and 2 to today's."""

from nmst.core.state import State


def upgrade_network(state: State) -> None:
    """Changes a whole model file's State in place."""
