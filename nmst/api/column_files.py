"""Which files `search` and `check` read."""

import logging
import os
from collections.abc import Sequence

from nmst.machine.files import PathName, path_list, plain_suffix
from nmst.pipeline.paths import find_inputs

log = logging.getLogger(__name__)


def column_files(files: Sequence[PathName]) -> list[PathName]:
    """A folder stands for the files below it that are named `*.conll*`, or if none is, for all."""
    paths: list[PathName] = []
    for given in path_list(files):
        found = [entry.path for entry in find_inputs([given], os.devnull, "conllu")]
        named = [path for path in found if plain_suffix(path).startswith(".conll")]
        if 0 < len(named) < len(found):
            log.info(f"{given}: passed over {len(found) - len(named):,} file(s) not named *.conllu")
        paths += named or found
    return paths
