import multiprocessing
import os
import threading
import time

import pytest

from nmst.pipeline.ordered import Pool


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_order_before_a_pause_and_before_an_error(threads):
    taken = []

    def items():
        for item in [*range(10), None, 10, 11]:
            taken.append(item)
            yield item
        raise ValueError

    results = Pool(threads).map(str, items())
    assert [next(results) for _ in range(11)] == [*map(str, range(10)), None]
    assert taken[-1] is None
    assert [next(results), next(results)] == ["10", "11"]
    with pytest.raises(ValueError):
        next(results)


def test_items_are_worked_on_side_by_side_and_one_alone_by_the_caller():
    together = threading.Barrier(3, timeout=60)
    assert sorted(Pool(3).map(lambda _: together.wait(), range(3))) == [0, 1, 2]
    assert [*Pool(3).map(lambda _: threading.get_ident(), [0])] == [threading.get_ident()]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_child_finds_no_lock_taken_and_can_read_on():
    lock = threading.Lock()

    def work(item):
        with lock:
            time.sleep(0.05)
        return item

    def read_on():
        assert not lock.locked()
        assert list(results) == [1, 2, 3, 4, 5]

    results = Pool(2).map(work, range(6))
    assert next(results) == 0
    child = multiprocessing.get_context("fork").Process(target=read_on, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert list(results) == [1, 2, 3, 4, 5]
