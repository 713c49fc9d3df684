"""Installs a model that someone has trained already, from its address."""

import logging
from urllib.parse import unquote, urlsplit

from nmst import archive
from nmst.api.get.workplace import workplace
from nmst.bundles import names
from nmst.bundles.bundle import KIND, Bundle
from nmst.errors import InputError, UsageError
from nmst.formats.pictures.text import visible
from nmst.languages.download import download, public_address
from nmst.machine.files import open_output

_MAX_MODEL_BYTES = 2_000_000_000

log = logging.getLogger(__name__)


def get_published(url: str, name: str | None) -> str:
    """Gives the name that the model is installed under."""
    try:
        address, file = public_address(url), unquote(urlsplit(url).path).rpartition("/")[2]
    except ValueError as error:
        raise UsageError(f"not an address: {error}") from None
    chosen = file.partition(".nmst")[0] if name is None else name
    target = names.install_path(chosen)
    log.info(f"fetching {address}")
    with workplace(chosen) as work:
        try:
            download(url, work / "download", _MAX_MODEL_BYTES)
            data = archive.read(work / "download", KIND)
            record = archive.from_bytes(data, address, KIND, Bundle.from_state).record
        except InputError as error:
            raise InputError(error.cause, address) from None
        finally:
            (work / "download").unlink(missing_ok=True)
        if name is None and target.exists() and target.read_bytes() != data:
            raise UsageError(
                f"another model is installed as {chosen}; replace it with --name {chosen}, "
                "or choose another name"
            )
        with open_output(target) as stream:
            stream.write(data)
    log.info(f"its licence: {visible(str(record.get('licence', 'not stated in the file')))}")
    return chosen
