"""Work spread over threads behaves as a plain loop would."""

import subprocess
import sys
import threading
import time

import pytest

from varsmith.stats.threads import thread_map


@pytest.fixture(autouse=True, params=["2", "5"])
def threads(request, monkeypatch):
    monkeypatch.setenv("VARSMITH_THREADS", request.param)


def test_nested_calls_keep_their_order_and_do_each_item_once():
    done = []

    def inner(item):
        time.sleep(item % 3 / 2000)
        done.append(item)
        return item

    found = list(thread_map(lambda tens: list(thread_map(inner, range(tens, tens + 10))), range(0, 120, 10)))
    assert [item for part in found for item in part] == sorted(done) == list(range(120))


def test_items_run_side_by_side():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(thread_map(lambda _: meeting.wait(), range(2))) == [0, 1]


def test_the_error_raised_is_that_of_the_first_item_to_have_one():
    def fail(item):
        time.sleep({0: 0.01, 1: 0.05}.get(item, 0))
        if item:
            raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match=r"item 1$"):
        list(thread_map(fail, range(8)))


def test_work_can_be_done_while_python_exits():
    code = (
        "import atexit; from varsmith.stats.threads import thread_map as m; atexit.register(print, *m(abs, [-1, -2]))"
    )
    code += "; atexit.register(lambda: print(*m(abs, [-3, -4])))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "3 4\n1 2\n"
