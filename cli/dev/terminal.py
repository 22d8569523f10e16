"""Talking to the person who runs `ntf dev` or `ntf demo`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

console = Console(markup=False, highlight=False, soft_wrap=True)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def show_progress(step: str) -> None:
    with suppress(OSError):  # A closed terminal must not cut the clean-up short.
        console.print(f"{step} ...", style="dim")


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal leaves the block, cleaning up on the way.

    A second Ctrl-C ends the process at once; the servers' watchdogs then stop them.
    """

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL if number == signal.SIGINT else lambda *_: None)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        # `nohup` asks to outlive the terminal.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    with suppress(KeyboardInterrupt):
        yield
