"""Where the tests' files are."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
DEMO_TRAIN, DEMO_DEV, DEMO_TEST = (
    ROOT / "data" / "demo" / f"{split}.conllu" for split in ("train", "dev", "test")
)
INPUTS = ROOT / "tests" / "inputs"
CLEAN = INPUTS / "ordinary" / "clean.conllu"
