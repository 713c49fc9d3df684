"""Upgrades the contents of an older model file, so that all other code sees one format."""

from nmst.archive import SavedState
from nmst.bundles.migrations.lemmatizer import upgrade_lemmatizer
from nmst.bundles.migrations.network import upgrade_network
from nmst.bundles.migrations.settings import upgrade_settings
from nmst.bundles.migrations.tokenizer import upgrade_tokenizer
from nmst.core.state import State


def migrated(saved: SavedState) -> State:
    """Changes `saved.meta` in place.

    Formats 1 and 2 go the same way: they differ only in parts that format 1 may lack.
    """
    state = State(saved.meta, dict(saved.arrays))
    upgrade_settings(state)
    upgrade_network(state)
    for name, upgrade in ("tokenizer", upgrade_tokenizer), ("lemmatizer", upgrade_lemmatizer):
        if name in state.meta:
            _replace_part(state, name, upgrade(state.part(name)))
    return state


def _replace_part(state: State, name: str, part: State) -> None:
    for key in [key for key in state.arrays if key.startswith(f"{name}.")]:
        del state.arrays[key]
    state.put_part(name, part)
