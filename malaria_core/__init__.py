"""Malaria Smear Review: from photographs of a blood film to a reviewed, logged count.

The library's entry points are named here. Each is imported when it is first used, so that a command
loads only what it needs.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "find_pictures": "files",
    "analyse": "pipeline",
    "classify": "pipeline",
    "as_one_specimen": "laboratory.overlap",
    "ModelCount": "laboratory.counts",
    "Field": "records",
    "Rejection": "records",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
