"""The checkpoint file, from which `--resume` continues an interrupted run."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nmst import archive
from nmst.core.arrays import Array
from nmst.core.state import State
from nmst.errors import InputError
from nmst.machine.files import PathName, is_stream, open_output
from nmst.training.loop import Trainer
from nmst.training.progress import Progress

_KIND = "checkpoint"

log = logging.getLogger(__name__)


def digest(arrays: Iterable[Array]) -> str:
    found = hashlib.sha256()
    for array in arrays:
        found.update(np.ascontiguousarray(array).data)
    return found.hexdigest()


def checkpoint_path(output: PathName) -> Path | None:
    return None if is_stream(output) else Path(f"{os.fspath(output)}.checkpoint")


class Checkpoint:
    """`identity` has everything that the run depends on, under keys that the user may be shown."""

    def __init__(self, path: Path | None, trainer: Trainer, identity: dict[str, Any]):
        self._path = path
        self._trainer, self._identity = trainer, identity

    def start(self, resume: bool) -> None:
        if self._path is None or not self._path.exists():
            if resume:
                log.info("no checkpoint to resume from: starting with the first epoch")
        elif resume:
            archive.load(self._path, _KIND, self._restore)
            progress = self._trainer.progress
            steps = f" and {progress.step:,} steps" if progress.step else ""
            log.info(f"resuming after epoch {progress.epoch}{steps}")
        else:
            log.warning(f"starting anew; with --resume, the run in {self._path} would go on")

    def save(self) -> None:
        if self._path is None:
            return
        progress = self._trainer.progress
        meta = {key: value for key, value in vars(progress).items() if key != "best_weights"}
        state = State(meta | {"identity": self._identity}, dict(self._live_arrays()))
        # Otherwise the best weights are the current ones, and are not written twice.
        if progress.step or progress.best_epoch != progress.epoch:
            state.put_part("best", State({}, progress.best_weights))
        with open_output(self._path) as stream:
            archive.write(stream, _KIND, state)

    def remove(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def _live_arrays(self) -> Iterator[tuple[str, Array]]:
        for name, param in self._trainer.model.params.items():
            yield f"weights.{name}", param.value
            for number, moment in enumerate(self._trainer.descent.updates[name].moments):
                yield f"moment{number}.{name}", moment

    def _restore(self, state: State) -> None:
        meta = state.meta
        if changed := [k for k, v in self._identity.items() if meta["identity"].get(k) != v]:
            raise InputError(
                f"this checkpoint is from a run that differs in: {', '.join(changed)}; "
                "repeat that run's command, or leave out --resume"
            )
        for name, array in self._live_arrays():
            array[...] = state.array(name, np.float32, array.shape)
        best = "best" if "best" in meta else "weights"
        self._trainer.progress = Progress(
            int(meta["epoch"]),
            int(meta["step"]),
            float(meta["loss"]),
            int(meta["best_epoch"]),
            dict(meta["best_scores"]),
            dict(meta["best_summary"]),
            {
                name: state.array(f"{best}.{name}", np.float32, param.value.shape)
                for name, param in self._trainer.model.params.items()
                if meta["best_scores"]
            },
        )
