"""A short, seeded run of what `make fuzz` runs for an hour."""

import os
from pathlib import Path

import pytest

from tests.fuzz.campaign import FOLDERS, Campaign, source_digest
from tests.fuzz.targets import READERS

_ROUNDS = 30


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    kernels = Path(os.getenv("NUMBA_CACHE_DIR") or FOLDERS) / f"unoptimised-{source_digest()}"
    campaign = Campaign(tmp_path_factory.mktemp("fuzz"), kernels, NUMBA_OPT="0")
    yield campaign
    campaign.close()


@pytest.mark.parametrize("target", READERS, ids=lambda target: target.__name__)
def test_any_bytes_give_a_result_or_an_input_error(campaign, target):
    campaign.failures.clear()
    for number in range(_ROUNDS * READERS[target]):
        campaign.run(target.__name__, number)
    assert not campaign.failures, campaign.report()
    assert campaign.counts[target.__name__]["accepted"], "no case got past the first checks"
