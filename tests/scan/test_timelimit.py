import hashlib
import signal
import threading
import time

import pytest

from spamd.base.timelimit import OutOfTime, within


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(1000))


def test_other_threads_time_does_not_count():
    def hash_for_a_while():
        until = time.thread_time() + 0.3
        while time.thread_time() < until:
            hashlib.sha256(bytes(2**20))

    def wait_for_another_thread():
        thread = threading.Thread(target=hash_for_a_while)
        thread.start()
        thread.join()
        return "done"

    assert within(0.1, wait_for_another_thread) == "done"


@pytest.mark.filterwarnings("error")
def test_the_limit_outlasts_a_finaliser_and_a_handler_that_swallows_it():
    class Slow:
        def __del__(self):
            burn(0.1)

    def work():
        Slow()
        try:
            burn(10)
        except OutOfTime:
            burn(10)

    with pytest.raises(OutOfTime):
        within(0.02, work)


def test_an_outer_limit_goes_on_after_an_inner_one():
    with pytest.raises(OutOfTime):
        within(0.05, lambda: (within(5, lambda: None), burn(10)))


def test_the_timer_stops_when_it_is_not_needed_and_starts_again():
    within(5, lambda: None)
    burn(0.1)
    assert signal.getitimer(signal.ITIMER_VIRTUAL)[0] == 0
    with pytest.raises(OutOfTime):
        within(0.02, lambda: burn(10))
