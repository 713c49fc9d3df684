"""The official validator of Universal Dependencies."""

import re
import subprocess
import sysconfig
from pathlib import Path

from benchmarks.files import sentences


def invalid_share(path: Path, language: str) -> float:
    """Of the sentences, in per cent, at the strictest level. Warnings do not count."""
    validator = Path(sysconfig.get_path("scripts"), "udvalidate")
    flags = ["--lang", language, "--level", "5", "--max-err", "0", "--no-warnings"]
    done = subprocess.run([validator, *flags, path], capture_output=True, text=True)
    failed = set(re.findall(r"Sent (\S+)\]: \[L\d ", done.stdout + done.stderr))
    if done.returncode and not failed:
        raise SystemExit(f"udvalidate failed:\n{done.stderr[-2000:]}")
    return 100 * len(failed) / len(sentences(path))
