"""The files of a pretrained model, in a folder or on the Hugging Face Hub."""

from pathlib import Path

from nmst.core.errors import InputError, missing_extra


class ModelFiles:
    def __init__(self, name: str):
        self.name = name
        self._folder = Path(name) if Path(name).is_dir() else None
        self.credit = self._folder.resolve().name if self._folder else name

    def find(self, filename: str) -> Path | None:
        """The file on this machine, downloaded if need be. None if the model has no such file."""
        if self._folder is None:
            return self._download(filename)
        path = self._folder / filename
        return path if path.is_file() else None

    def _download(self, filename: str) -> Path | None:
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError:
            raise missing_extra(f"{self.name} is no folder, and downloading", "hub") from None
        try:
            return Path(hf_hub_download(self.name, filename))
        except errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)
            if getattr(response, "status_code", None) == 404:  # a mirror's way to say "no file"
                return None
            cause = f"cannot reach the hub: {error.__cause__ or 'downloads are turned off'}"
        except errors.EntryNotFoundError:
            return None
        except errors.HFValidationError:
            cause = "neither a folder nor the name of a model"
        except errors.GatedRepoError:
            cause = "a gated model: accept its terms on the hub, and set HF_TOKEN"
        except errors.RepositoryNotFoundError:
            cause = "no such folder, and no public model of this name on the hub"
        except Exception as error:  # each version of the client has its own transport errors
            cause = f"cannot download {filename}: {error}"
        raise InputError(cause.splitlines()[0], self.name)
