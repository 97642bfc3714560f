import ast
import csv
import json
import shutil
import subprocess
import sys

import pytest

from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.worklist import worklist
from malaria_core.system.paths import APP_ROOT
from tests.support import malaria


@pytest.fixture
def slide(tmp_path, film):
    folder = tmp_path / "slide [é]"
    folder.mkdir()
    for name in ("a.jpg", "b copy.JPG"):
        (folder / name).write_bytes(film.jpeg())
    for junk in ("Thumbs.db", "._a.jpg"):
        (folder / junk).write_bytes(b"junk")
    return folder


def test_analyze_prints_the_agreed_json_and_stores_nothing(slide, tmp_path):
    (slide / "cut.jpg").write_bytes((slide / "a.jpg").read_bytes()[:5000])
    run = malaria("analyze", slide, "--json")
    output = json.loads(run.stdout)
    first, copy, broken = output["fields"]
    assert (run.returncode, first["file"], first["status"]) == (1, str(slide / "a.jpg"), "ok")
    assert (broken["status"], broken["cells"]) == ("rejected", [])
    assert "cut off" in broken["reason"]
    assert "LiteRT" in run.stderr
    assert f"Skipped {slide / 'Thumbs.db'}: It is not a picture." in run.stderr
    assert all(cell["duplicate"] for cell in copy["cells"])
    for cell in first["cells"]:
        left, top, right, bottom = cell["box"]
        assert left <= cell["x"] <= right
        assert top <= cell["y"] <= bottom
        assert tuple(cell["probabilities"]) == LABELS
        assert sum(cell["probabilities"].values()) == pytest.approx(1, abs=1e-4)
        assert cell["p_parasitized"] == pytest.approx(
            sum(map(cell["probabilities"].get, STAGES)), abs=1e-4
        )
    summary = output["summary"]
    assert (summary["parasitized"] + summary["gametocytes"], summary["parasitaemia"]) == (6, None)
    assert not (tmp_path / "home").exists()


def test_analyze_writes_a_table_a_csv_and_pictures(slide, tmp_path):
    run = malaria(
        "analyze", slide, "--csv", tmp_path / "cells.csv", "--annotated", tmp_path / "out"
    )
    assert run.returncode == 0
    assert "slide [é]" in run.stdout
    assert "no person has reviewed" in run.stdout
    with (tmp_path / "cells.csv").open(encoding="utf-8-sig") as file:
        assert (
            sum(
                row["label"] in STAGES and row["duplicate"] == "False"
                for row in csv.DictReader(file)
            )
            == 6
        )
    assert len(list((tmp_path / "out").glob("*.jpg"))) == 2


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--csv", "a.jpg", "b copy.JPG"],
        [".", "--csv", "a.jpg"],
        ["a.jpg", "--csv", "register.csv"],
        ["empty.jpg", "--csv", "empty.jpg"],
        ["a.jpg", "--annotated", "."],
        ["a.jpg", "--specimen", "S1", "--csv", "no folder/cells.csv"],
    ],
    ids=" ".join,
)
def test_no_output_replaces_an_input_or_another_file(slide, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(slide)
    (slide / "register.csv").write_text("file,patient\n")
    (slide / "empty.jpg").touch()
    (slide / "001-a-outlined.jpg").write_bytes((slide / "a.jpg").read_bytes())
    before = contents(tmp_path)
    run = malaria("analyze", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("last_columns", "code"),
    [("duplicate", 0), ("duplicate,notes", 2), ("duplicate,film,notes", 2)],
)
def test_a_table_to_which_a_person_added_a_column_is_kept(slide, tmp_path, last_columns, code):
    table = tmp_path / "cells.csv"
    malaria("analyze", slide / "a.jpg", "--csv", table)
    edited = table.read_bytes().replace(b"duplicate,film", last_columns.encode())
    table.write_bytes(edited)
    assert malaria("analyze", slide / "a.jpg", "--csv", table).returncode == code
    assert (table.read_bytes() == edited) == bool(code)


def test_our_own_output_is_replaced_and_never_counted_whatever_its_name(slide):
    arguments = ("analyze", slide, "--json", "--csv", slide / "cells.csv", "--annotated", slide)
    first = json.loads(malaria(*arguments).stdout)
    (slide / "001-a-outlined.jpg").rename(slide / "c.jpg")
    run = malaria(*arguments)
    again = json.loads(run.stdout)
    assert (run.returncode, again["fields"]) == (0, first["fields"])
    drawings = [skip["file"] for skip in again["skipped"] if "drawing" in skip["reason"]]
    assert drawings == [str(slide / "002-b copy-outlined.jpg"), str(slide / "c.jpg")]
    named = malaria("analyze", slide / "c.jpg")
    assert (named.returncode, named.stdout) == (2, "")
    assert "c.jpg: It is a drawing" in named.stderr


@pytest.mark.parametrize("container", ["study", "study.zip"])
def test_several_patients_are_not_pooled_unless_asked(tmp_path, film, container):
    for patient in ("P1", "P2"):
        (tmp_path / "study" / patient).mkdir(parents=True)
        (tmp_path / "study" / patient / "a.jpg").write_bytes(film.jpeg())
    shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study")
    run = malaria("analyze", tmp_path / container, "--json", "--specimen", "S1")
    assert (run.returncode, run.stdout) == (2, "")
    assert all(words in run.stderr for words in ("P1, P2", "study", "--one-specimen"))
    assert not (tmp_path / "home").exists()
    run = malaria("analyze", tmp_path / container, "--json", "--one-specimen")
    assert (run.returncode, len(json.loads(run.stdout)["fields"])) == (0, 2)


def test_a_stored_specimen_has_the_commands_count(slide, store):
    summary = json.loads(malaria("analyze", slide, "--specimen", "S1", "--json").stdout)["summary"]
    with store.read() as session:
        (entry,) = worklist(session, "S1")
    assert (
        entry.result.films["thin"].tally.reference_cells,
        entry.result.films["thin"].called,
    ) == (summary["red_cells"], 6)


def test_analysing_imports_neither_tensorflow_nor_streamlit(slide):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "analyze", slide],
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "ai_edge_litert" in imported
    assert not imported & {"tensorflow", "keras", "streamlit", "pandas", "sqlalchemy"}


def test_classify_reports_what_it_cannot_read(slide):
    run = malaria("classify", slide / "a.jpg", slide / "missing.png", "--json")
    assert (run.returncode, json.loads(run.stdout)["cells"]) == (1, [])
    assert "cannot be opened" in run.stderr


@pytest.mark.parametrize(
    "arguments",
    [["analyze"], ["analyze", "EMPTY"], ["analyze", "x", "--model", "EMPTY"], ["evaluate"]],
)
def test_a_wrong_call_exits_with_2_and_no_traceback(arguments, tmp_path, monkeypatch):
    monkeypatch.delenv("MALARIA_DATA", raising=False)
    run = malaria(*(tmp_path if word == "EMPTY" else word for word in arguments))
    assert (run.returncode, run.stdout) == (2, "")
    assert "Traceback" not in run.stderr


def test_the_first_supervisor_is_made_from_the_machine(store):
    assert (
        malaria("users", "add", "lead", "--supervisor", typed="a long password\n" * 2).returncode
        == 0
    )
    assert accounts.signed_in_user(
        store, accounts.sign_in(store, "lead", "a long password")
    ).supervisor


def test_the_manuals_library_example_runs(slide, monkeypatch, capsys):
    manual = (APP_ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    monkeypatch.chdir(slide.rename(slide.with_name("slide")).parent)
    exec(manual.split("```python")[1].split("```")[0], {})
    summary = ast.literal_eval(capsys.readouterr().out)
    assert summary["parasitized"] + summary["gametocytes"] == 6
