"""The files of a pretrained model, in a folder or on the Hugging Face Hub."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from nmst.core.arrays import Array
from nmst.errors import InputError, UsageError, missing_extra
from nmst.machine import lfs

_WEIGHTS = "model.safetensors"
_FLOAT_TYPES = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "F64": "<f8"}
_CONVERT = (
    "import sys, transformers as t; [kind.from_pretrained(sys.argv[1]).save_pretrained('converted')"
    " for kind in (t.AutoModel, t.AutoTokenizer)]"
)


class ModelFiles:
    def __init__(self, name: str):
        self.name = name
        self._folder = Path(name) if Path(name).is_dir() else None
        self.credit = self._folder.resolve().name if self._folder else name
        self._download = cache(self._download_anew)
        self._hub_failure: str | None = None  # why some file could not be looked for

    @property
    def conversion(self) -> str:
        """Advice for a model in a layout that is not read."""
        return (
            "with torch and transformers installed, this writes it to the folder `converted`: "
            f'python -c "{_CONVERT}" {shlex.quote(self.name)}'
        )

    def lacking(self, cause: str) -> InputError:
        """For a file that was not found, which may be the hub's fault."""
        return InputError(self._hub_failure or cause, self.name)

    def find(self, filename: str) -> Path | None:
        """The file on this machine, downloaded if need be. None if the model has no such file."""
        if self._folder is None:
            return self._download(filename)
        path = self._folder / filename
        if not path.is_file():
            return None
        with open(path, "rb") as file:
            if file.read(len(lfs.POINTER_START)) == lfs.POINTER_START:
                raise InputError(f"{lfs.POINTER_CAUSE}; run `git lfs pull` there", str(path))
        return path

    def json(self, filename: str) -> Any:
        return json.loads(path.read_bytes()) if (path := self.find(filename)) else {}

    def tensor(self, *endings: str) -> Array:
        """In float32: the tensor whose name ends in one of these ways."""
        name = _WEIGHTS
        if not self.find(name) and (index := self.json(f"{name}.index.json")):
            name = next((v for k, v in index["weight_map"].items() if k.endswith(endings)), name)
        if not (path := self.find(name)):
            raise self.lacking(
                f"the model has no {name}, and pickles such as pytorch_model.bin are not read; "
                f"{self.conversion}"
            )
        with safe_open(path, "numpy") as weights:  # checks the header against the file's size
            key = min((k for k in list(weights.keys()) if k.endswith(endings)), default=None)
        if key is None:
            raise InputError(f"{name} has no tensor named {endings[0]}", self.name)
        # Mapped by hand, since the library cannot give bfloat16 to numpy.
        with open(path, "rb") as file:
            entry = json.loads(file.read(int.from_bytes(file.read(8), "little")))[key]
            start = file.tell() + entry["data_offsets"][0]
        if entry["dtype"] not in _FLOAT_TYPES:
            raise InputError(f"{key} holds {entry['dtype']}, not floats", self.name)
        found = np.memmap(path, _FLOAT_TYPES[entry["dtype"]], "r", start, tuple(entry["shape"]))
        if entry["dtype"] == "BF16":
            return (np.asarray(found, np.uint32) << 16).view(np.float32)
        return np.asarray(found, np.float32)

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Blames the model's files for whatever goes wrong while they are put to use."""
        try:
            yield
        except (InputError, UsageError):
            raise
        except KeyError as error:
            cause = f"the model's files are damaged: they lack {error}"
            raise InputError(cause, self.name) from None
        except (ValueError, TypeError, AttributeError, IndexError, SafetensorError) as error:
            raise InputError(f"the model's files are damaged: {error}", self.name) from None

    def _download_anew(self, filename: str) -> Path | None:
        try:
            import huggingface_hub as hub
            from huggingface_hub import errors
        except ImportError:
            raise missing_extra(f"{self.name} is no folder, and downloading", "hub") from None
        try:
            # Fails at once, where the download would retry for half a minute and log each try.
            # A missing file is left to the download, which notes that in the cache.
            with suppress(errors.EntryNotFoundError):
                hub.get_hf_file_metadata(hub.hf_hub_url(self.name, filename))
            return Path(hub.hf_hub_download(self.name, filename))
        except errors.HFValidationError:
            raise InputError("neither a folder nor the name of a model", self.name) from None
        except errors.GatedRepoError:
            cause = "a gated model: accept its terms on the hub, and set HF_TOKEN"
        except errors.RepositoryNotFoundError:
            cause = "no such folder, and no public model of this name on the hub"
        except errors.HfHubHTTPError as error:
            if error.response.status_code == 404:
                return None
            cause = f"the hub answers {error.response.status_code} for {filename}"
        except Exception as error:  # each version of the client has its own transport errors
            if isinstance(error, OSError) and error.filename:
                raise  # the cache is at fault, not the hub
            cause = f"cannot reach the hub: {error}"
        cached = hub.try_to_load_from_cache(self.name, filename)
        if isinstance(cached, str):
            return Path(cached)
        if cached is None:  # else the cache has a mark that the model has no such file
            self._hub_failure = cause.splitlines()[0]
            # A model that was downloaded whole has no marks.
            if not isinstance(hub.try_to_load_from_cache(self.name, "config.json"), str):
                raise InputError(self._hub_failure, self.name)
        return None
