"""The library, as its manual shows it."""

import ast
import re

import malaria_core
from malaria_core.system.paths import APP_ROOT

AS_RELEASED = """
from malaria_core.files import find_pictures
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.pipeline import analyse
from malaria_core.records import Field

count = ModelCount()
for result in as_one_specimen(analyse(find_pictures(["slide"]))):
    if isinstance(result, Field):  # otherwise a Rejection, with its reason
        count.add(result.cells)
print(count.summary())
"""


def test_the_released_example_and_todays_count_a_slide(film, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slide").mkdir()
    for name, content in (("a.jpg", film.jpeg()), ("again.jpg", film.jpeg(80)), ("bad.jpg", b"")):
        (tmp_path / "slide" / name).write_bytes(content)
    manual = (APP_ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    for example in (AS_RELEASED, re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]):
        exec(example, {})
        summary = ast.literal_eval(capsys.readouterr().out)
        assert summary["parasitized"] + summary["gametocytes"] == 6


def test_each_entry_point_is_there_with_its_docstring():
    assert all(getattr(malaria_core, name).__doc__ for name in malaria_core.__all__)
