"""Which files are taken from a folder, an upload or an archive, and which are named as skipped."""

import numpy as np
import pytest

from malaria_core.files import PictureFile, gather_paths, gather_uploads, separate_subfolders
from tests.saved_forms import JUNK, zipped
from tests.support import encoded

PICTURE = encoded(np.zeros((4, 4, 3), np.uint8))


@pytest.fixture(params=["folder", "uploaded folder", "archive"])
def gather(request, tmp_path):
    """Gathers the same files from each kind of container."""

    def gathered(contents):
        if request.param == "uploaded folder":
            return gather_uploads(PictureFile(f"top/{name}", contents[name]) for name in contents)
        if request.param == "archive":
            return gather_uploads([PictureFile("top", zipped(contents))])
        for name, content in contents.items():
            (tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "top" / name).write_bytes(content)
        return gather_paths([tmp_path / "top"])

    return gathered


def test_every_file_is_taken_or_named_with_a_reason(gather):
    others = dict.fromkeys([*JUNK, "notes.txt", "scan.czi"], b"junk") | {"twin.dng": PICTURE}
    found = gather({"a.png": PICTURE, "no suffix": PICTURE, "broken.jpg": b"junk"} | others)
    taken = {file.name.split("top/", 1)[1] for file in found.pictures}
    reasons = {skip.file.split("top/", 1)[1]: skip.reason for skip in found.skipped}
    assert taken == {"a.png", "no suffix", "broken.jpg"}
    assert reasons.keys() == others.keys()
    assert "raw camera file" in reasons["twin.dng"]


@pytest.mark.parametrize(
    ("names", "subfolders"),
    [
        (["a.png", "b.png"], []),
        (["slide/a.png", "slide/b.png", "__MACOSX/slide/._a.png", "notes/a.txt"], []),
        (["a.png", "more/b.png"], []),
        (["P1/a.png", "P2/a.png"], ["P1", "P2"]),
        (["label.png", "May/P1/a.png", "May/P2/a.png"], ["May/P1", "May/P2"]),
    ],
)
def test_pictures_in_several_subfolders_are_noticed(gather, names, subfolders):
    found = gather({name: PICTURE if name.endswith("png") else b"text" for name in names})
    assert separate_subfolders(found.pictures) == subfolders


@pytest.mark.parametrize(("folder", "subfolders"), [("study/", ["1.zip", "2.zip"]), ("", [])])
def test_archives_are_subfolders_unless_each_was_named(folder, subfolders):
    archive = zipped({"a.png": PICTURE})
    found = gather_uploads(PictureFile(f"{folder}{n}.zip", archive) for n in (1, 2))
    assert separate_subfolders(found.pictures) == subfolders
