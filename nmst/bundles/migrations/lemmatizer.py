"""From the lemmatizer of formats 1 and 2 to today's."""

from nmst.core.state import State


def upgrade_lemmatizer(old: State) -> State:
    return old
