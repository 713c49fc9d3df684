"""Runs cases in a process with numba's bounds checks on, and outlives its crashes and hangs.

python -m tests.fuzz.campaign --seconds 3600     # what `make fuzz` runs
python -m tests.fuzz.campaign --case model 1234  # one case again; its files stay in FOLDER/case
"""

import argparse
import hashlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from tests.fuzz import samples
from tests.fuzz.targets import READERS, TRAINERS
from tests.paths import ROOT

FOLDERS = ROOT / "build" / "fuzz"


class Campaign:
    def __init__(self, folder, kernels, **variables):
        """`kernels` is a cache for this use alone: numba's would not tell the two builds apart."""
        self.folder, self._worker = folder, None
        self._variables = os.environ | variables | {"OPENBLAS_NUM_THREADS": "1"}
        self._variables |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(kernels)}
        self.counts = defaultdict(Counter)
        self.failures = defaultdict(list)  # by kind
        if not (folder / "sound" / "ready").exists():
            (folder / "sound").mkdir(parents=True, exist_ok=True)
            samples.make_files(folder / "sound")
            (folder / "sound" / "ready").touch()

    def run(self, target, number):
        log = self.folder / "worker.log"
        if self._worker is None:
            with open(log, "wb") as errors:
                self._worker = subprocess.Popen(
                    [sys.executable, "-m", "tests.fuzz.worker", self.folder], cwd=ROOT, text=True,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
                    env=self._variables,
                )  # fmt: skip
        print(target, number, file=self._worker.stdin, flush=True)
        if answer := self._worker.stdout.readline():
            result = json.loads(answer)
        else:
            status = self._worker.wait()
            self.close()
            kind = "a hang" if status == -signal.SIGPROF else f"a crash, with status {status},"
            details = log.read_text(errors="replace")[-3000:]
            result = {"outcome": "failed", "kind": f"{kind} in {target}", "details": details}
        self.counts[target][result["outcome"]] += 1
        if result["outcome"] == "failed":
            self.failures[result["kind"]].append((f"{target} {number}", result["details"]))
        return result

    def close(self):
        if self._worker is not None:
            with self._worker:
                self._worker.kill()
            self._worker = None

    def report(self):
        lines = []
        for kind, cases in self.failures.items():
            names = ", ".join(name for name, _ in cases[:5])
            lines += [f"FAILED {len(cases):,} times: {kind}; --case {names}", cases[0][1]]
        outcomes = ("accepted", "refused", "failed")
        lines.append(" " * 15 + "".join(f"{outcome:>11}" for outcome in outcomes))
        for target, counts in [*self.counts.items(), ("all", sum(self.counts.values(), Counter()))]:
            lines.append(f"{target:15}" + "".join(f"{counts[each]:11,}" for each in outcomes))
        return "\n".join(lines)


def source_digest():
    """Names the folder of a run, since numba's cache misses edits to a callee in another file."""
    sources = sorted((ROOT / "nmst").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--only", nargs="+", metavar="TARGET")
    parser.add_argument("--case", nargs=2, metavar=("TARGET", "NUMBER"))
    parser.add_argument("--folder", type=Path, default=FOLDERS / source_digest())
    options = parser.parse_args()
    shares = {target.__name__: share for target, share in (READERS | TRAINERS).items()}
    round_ = [name for name in options.only or shares for _ in range(shares[name])]
    cases = zip(itertools.cycle(round_), itertools.count(options.first))
    folder = options.folder.resolve()
    print(f"working in {folder}", flush=True)
    campaign = Campaign(folder, folder / "kernels")
    end = time.monotonic() + options.seconds
    try:
        for target, number in [options.case] if options.case else cases:
            kind = campaign.run(target, number).get("kind")
            if kind and len(campaign.failures[kind]) == 1:
                print(f"--case {target} {number}: {kind}", flush=True)
            if time.monotonic() > end:
                break
    finally:
        campaign.close()
        print(campaign.report())
    sys.exit(bool(campaign.failures))


if __name__ == "__main__":
    main()
