"""Print a Python that the program can be installed with, or say why there is none.

`make` runs this before anything is installed, with whatever Python 3 it finds. So it uses only the
standard library, and only syntax that old versions know.
"""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

_MACHINES = {"Linux": ("x86_64", "aarch64"), "Darwin": ("arm64",), "Windows": ("AMD64",)}
_OLDEST_MACOS = 13
_VENV_PYTHON = Path(".venv/bin/python")
_CHECK = "--check"


def supported_versions() -> "list[str]":
    """From `requires-python` in pyproject.toml, the newest first."""
    project = Path(__file__).with_name("pyproject.toml").read_text(encoding="utf-8")
    ((oldest, too_new),) = re.findall(r'requires-python = ">=3\.(\d+),<3\.(\d+)"', project)
    return [f"3.{minor}" for minor in reversed(range(int(oldest), int(too_new)))]


def obstacle() -> str:
    """Why the running Python will not do, or nothing."""
    versions = supported_versions()
    running = ".".join(platform.python_version_tuple()[:2])
    system = platform.system()
    if platform.machine() not in _MACHINES.get(system, ()):
        return (
            f"This Python is built for {system} on {platform.machine()}, for which TensorFlow and "
            "LiteRT have no release. docs/install.md lists the computers that work."
        )
    if system == "Darwin" and int(platform.mac_ver()[0].split(".")[0]) < _OLDEST_MACOS:
        return f"The libraries need macOS {_OLDEST_MACOS} or later. Update macOS."
    if running not in versions:
        return (
            f"The program needs Python {versions[-1]} to {versions[0]}, and this is {running}. "
            f"Install one of those, such as python{versions[0]}, and try again."
        )
    return ""


def will_do(python: str) -> bool:
    """Only an interpreter itself can say what it was built for."""
    return subprocess.call([python, __file__, _CHECK], stderr=subprocess.DEVNULL) == 0


def choose() -> str:
    """The Python of an existing .venv, or else this one, or else the newest on the PATH."""
    if _VENV_PYTHON.exists():
        if not will_do(str(_VENV_PYTHON)):
            sys.exit("The folder .venv has a Python that will not do. Remove it, and try again.")
        return str(_VENV_PYTHON)
    others = [shutil.which(f"python{version}") for version in supported_versions()]
    for python in filter(None, [sys.executable, *others]):
        if will_do(python):
            return python
    sys.exit(obstacle())


if __name__ == "__main__":
    if _CHECK in sys.argv:
        sys.exit(obstacle() or None)
    print(choose())
