"""How the server's work is cancelled, left behind and made to take turns."""

import threading

import anyio
import pytest

from c4oracle.cli.web.threads import Turns, in_thread
from c4oracle.solver.common.progress import poll

pytestmark = pytest.mark.anyio
PATIENCE = 60
"""Seconds after which a broken test gives up."""


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def release():
    """What stuck work waits for."""
    event = threading.Event()
    yield event
    event.set()


async def wait_until_set(event):
    assert await in_thread(lambda: event.wait(PATIENCE))


async def cancel_once_started(run, work):
    started = threading.Event()

    def announced_work():
        started.set()
        work()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, announced_work)
        await wait_until_set(started)
        tasks.cancel_scope.cancel()


async def cancel_after_steps(run, work, steps):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, work)
        for _ in range(steps):
            await anyio.sleep(0)
        tasks.cancel_scope.cancel()


async def test_cancelled_work_stops_at_its_next_poll(release):
    stopped = threading.Event()

    def search():
        try:
            while not release.wait(0.001):
                poll()
        finally:
            stopped.set()

    await cancel_once_started(in_thread, search)
    await wait_until_set(stopped)


async def test_any_number_of_stuck_threads_block_no_other(release):
    more_than_anyios_limit = 50
    with anyio.fail_after(PATIENCE):
        for _ in range(more_than_anyios_limit):
            await cancel_once_started(in_thread, release.wait)
        assert await in_thread(lambda: "done") == "done"


async def test_work_that_is_left_behind_keeps_its_turn_until_it_ends(release):
    turns = Turns()
    ended = []

    def stuck():
        release.wait()
        ended.append("stuck")

    await cancel_once_started(turns.run, stuck)
    with anyio.move_on_after(0.1):
        await turns.run(lambda: ended.append("too soon"))
    release.set()
    with anyio.fail_after(PATIENCE):
        await turns.run(lambda: ended.append("next"))
    assert ended == ["stuck", "next"]


@pytest.mark.parametrize("steps", range(10))
async def test_no_moment_of_cancelling_loses_the_turn(steps):
    turns = Turns()
    await cancel_after_steps(turns.run, lambda: None, steps)
    with anyio.fail_after(PATIENCE):
        assert await turns.run(lambda: "done") == "done"


async def test_work_that_fails_gives_up_its_turn():
    turns = Turns()
    with pytest.raises(ZeroDivisionError):
        await turns.run(lambda: 1 / 0)
    with anyio.fail_after(PATIENCE):
        assert await turns.run(lambda: "done") == "done"
