"""Gather the English text that the benchmarks train word vectors on, from NLTK's data collection.

Some of it is licensed for research only, so train nothing on it that you publish.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from nmst.errors import InputError
from nmst.languages.download import download
from nmst.languages.treebanks import MAX_FILE_BYTES, mirror
from nmst.machine.files import open_output


def without_tags(text: str) -> list[str]:
    return re.sub(r"/[^/\s]+(?!\S)", "", text).splitlines()


def unwrapped(text: str) -> list[str]:
    """Paragraphs, which a blank line or a deep indent starts."""
    return re.split(r"\n\s*\n|\n {4}", text)


# For each corpus: the files to read, and how to cut one into sentences or paragraphs.
CORPORA: dict[str, tuple[str, Callable[[str], list[str]]]] = {
    "brown": (r"c[a-r]\d\d", without_tags),
    "abc": (r"(rural|science)\.txt", str.splitlines),
    "reuters": (r"(training|test)/\d+", unwrapped),
    "movie_reviews": (r"(pos|neg)/.*\.txt", str.splitlines),
    "state_union": (r"\d.*\.txt", str.splitlines),
    "gutenberg": (r"(?!bible|blake|milton|shakespeare|whitman).*\.txt", unwrapped),  # the prose
    "europarl_raw": (r"english/ep-.*\.en", str.splitlines),
}


def lines_of(archive: Path, corpus: str) -> Iterator[str]:
    pattern, cut = CORPORA[corpus]
    with ZipFile(archive) as files:
        names = sorted(
            name for name in files.namelist() if re.fullmatch(f"{corpus}/{pattern}", name)
        )
        if not names:
            raise InputError("it holds none of the expected files", archive.name)
        for name in names:
            text = files.read(name).decode("utf-8" if corpus == "europarl_raw" else "latin-1")
            yield from (" ".join(line.split()) + "\n" for line in cut(text) if line.strip())


def main() -> None:
    source = f"{mirror()}/nltk/nltk_data/gh-pages/packages/corpora"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent / "corpora")
    parser.add_argument("--source", default=source, metavar="URL", help="a mirror; file: works")
    arguments = parser.parse_args()
    output, words = arguments.folder / "english.txt", 0
    arguments.folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory() as scratch, open_output(output) as stream:
            for corpus in CORPORA:
                archive = Path(scratch, f"{corpus}.zip")
                download(f"{arguments.source.rstrip('/')}/{archive.name}", archive, MAX_FILE_BYTES)
                text = "".join(lines_of(archive, corpus))
                stream.write(text.encode())
                words += len(text.split())
    except (InputError, OSError, BadZipFile) as error:
        sys.exit(str(error))
    print(f"{output}: {words:,} words")


if __name__ == "__main__":
    main()
