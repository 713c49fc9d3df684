"""`python -m tests.released.make` writes the fixtures for a new format version, once."""

import shutil

import nmst
from nmst.api.embeddings import prepare_vectors
from nmst.archive import FORMAT_VERSION
from nmst.models import ARCHITECTURES
from tests.encoders import tiny
from tests.paths import DEMO_DEV, DEMO_TEST, DEMO_TRAIN, ROOT

TEXT = "We can't paint the vans. Dr. Novak’s neighbours walked home, and it's late.\n"
_WIDTHS = ("width", "units", "arc_width", "label_width", "tag_width")
_SPARSE = {"min_count": 12}
_DENSE = {"hidden": 16, "symbol_width": 4}
_TINY = {
    "joint": dict.fromkeys(_WIDTHS, 16) | {"use_tags": True},
    "edge-mlp": {"width": 16, "label_width": 16, "lemmas": 10},
    "linear": _SPARSE,
    "neural": _DENSE,
    "turian": _SPARSE | {"symbol_width": 4},
    "guo": _SPARSE,
    "combined": _SPARSE | _DENSE,
}


def main():
    folder = ROOT / "tests" / "released" / str(FORMAT_VERSION)
    folder.mkdir()
    shutil.copy(DEMO_TEST, folder / "input.conllu")
    (folder / "input.txt").write_text(TEXT, "utf-8")
    vectors = folder / "cbow.vectors"
    prepare_vectors([DEMO_TRAIN], vectors, "conllu", 1, dim=4, min_count=2, epochs=50)
    prepare_vectors([vectors], folder / "cbow.vec", "vectors")
    for arch in ARCHITECTURES:
        model = folder / f"{arch}.nmst"
        options = {"settings": _TINY[arch], "vectors": None if arch == "linear" else vectors}
        nmst.train(DEMO_TRAIN, model, dev=DEMO_DEV, arch=arch, epochs=60, threads=1, **options)
    pruned, settings = folder / "pruned.nmst", dict.fromkeys(_WIDTHS, 32)  # whole blocks fit
    nmst.train(DEMO_TRAIN, pruned, dev=DEMO_DEV, size="small", threads=1, settings=settings)
    encoder, options = folder / "encoder.nmst", {"settings": tiny.NARROW, "threads": 1}
    nmst.train(DEMO_TRAIN, encoder, dev=DEMO_DEV, encoder="tests/encoders/roberta", **options)
    for model in folder.glob("*.nmst"):
        parsed = model.with_suffix(".conllu")
        nmst.load(model).parse_file(folder / "input.conllu", parsed, trust_tags=True)
    joint = nmst.load(folder / "joint.nmst")
    joint.parse_file(folder / "input.txt", folder / "text.conllu", format="text")


if __name__ == "__main__":
    main()
