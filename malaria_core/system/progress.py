"""Progress bars for long work. They go to standard error, and only to a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """The same items, with a progress bar where standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(
        items, description, total=total, console=console.Console(stderr=True), transient=True
    )
