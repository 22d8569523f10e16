import asyncio
import time


async def eventually(probe, seconds=45):
    """Calls an async probe until it returns something truthy, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := await probe()):
        assert time.monotonic() < deadline, f"still {found!r} after {seconds} s"
        await asyncio.sleep(0.05)
    return found
