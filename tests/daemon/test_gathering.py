import asyncio

from spamd.daemon import gathering
from spamd.daemon.gathering import CROWD, Gathering


def has_to_wait(group):
    joining = group.join()
    try:
        joining.send(None)
    except StopIteration:
        return False
    joining.close()
    return True


async def come_together(group, count):
    await asyncio.gather(*[group.join() for _ in range(count)])
    await asyncio.sleep(0)


def test_messages_that_come_one_by_one_never_wait():
    async def main():
        group = Gathering()
        for _ in range(2 * CROWD):
            assert not has_to_wait(group)
            await asyncio.sleep(0)

    asyncio.run(main())


def test_a_busy_worker_gathers_until_the_crowd_has_gone(monkeypatch):
    monkeypatch.setattr(gathering, "BUSY_SECONDS", 1000)

    async def main():
        group = Gathering()
        await come_together(group, CROWD)
        first, second = asyncio.create_task(group.join()), asyncio.create_task(group.join())
        await asyncio.sleep(0)
        assert not first.done() and not second.done()
        first.cancel()  # Its client has left, which must not strand the other.
        await second
        assert not has_to_wait(group)

    asyncio.run(main())
