"""How long training will take, and how to keep that bounded on a huge treebank."""

from nmst.models.joint.config import JointConfig

BUDGET_WORDS = 10_000_000  # over all epochs

_WORDS_PER_SECOND = {"small": 40_000, "base": 17_000, "large": 6_000}  # on a recent core
_THREAD_EXPONENT = 0.5  # two threads gain 1.2 to 1.6
_USEFUL_THREADS = 8  # a batch is split no further


def budgeted_epochs(words: int, default: int) -> int:
    return max(min(default, round(BUDGET_WORDS / words)), 1)


def estimated_seconds(words: int, config: JointConfig, threads: int) -> float:
    """A rough figure, for before the data is here. Training soon logs a measured one."""
    gain = min(threads, _USEFUL_THREADS) ** _THREAD_EXPONENT
    return words * config.epochs / _WORDS_PER_SECOND[config.size] / gain
