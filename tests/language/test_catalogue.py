"""Every text is marked, and the catalogue translates each with the same placeholders."""

import ast
import re
from string import Formatter

import pytest

from malaria_core.language import speaking, translated
from malaria_core.language.__main__ import is_translated, template
from malaria_core.language.catalogue import catalogue
from malaria_core.language.extraction import (
    ROOT,
    all_texts,
    called_name,
    english_argument,
    source_files,
    templates,
)
from malaria_core.language.matching import MADE_IN_ENGLISH
from tests.language.french import forms

HOW = "See docs/languages.md."
PROSE = re.compile(r"[A-Z][a-z]+([ :.,]|$)|[a-z]{2,} [a-z]{2,} [a-z]{2,}")
SENTENCE = re.compile(r"[A-Z].* .*\.$")
PAGES = ("app.py", "pages/", "malaria_core/ui/views", "malaria_core/ui/widgets")
CORE = tuple(
    f"malaria_core/{name}"
    for name in ("files", "films", "imaging", "laboratory", "store", "system")
)
NO_TEXTS = re.compile(r": (Esc|Malaria Smear Review)$|/migrations/|/fhir")


@pytest.fixture(scope="module")
def texts():
    return list(all_texts())


def translated_entries():
    return [entry for entry in catalogue("fr") if entry.id and is_translated(entry)]


def placeholders(text):
    return {name: (spec, kind) for _, name, spec, kind in Formatter().parse(text) if name}


def test_the_catalogue_has_the_sources_texts_and_no_others():
    wanted, held = (
        {(*forms(entry.id), *entry.auto_comments) for entry in entries if entry.id}
        for entries in (template(), catalogue("fr"))
    )
    assert held == wanted, HOW


def test_every_text_is_translated():
    assert [entry.id for entry in catalogue("fr") if entry.id and not is_translated(entry)] == []


def test_a_translation_has_the_placeholders_of_its_text(texts):
    filled_by_pages = {text.forms[0] for text in texts if not text.is_made_in_english}
    for entry in translated_entries():
        for english, french in zip(forms(entry.id), forms(entry.string), strict=True):
            wanted, given = placeholders(english), placeholders(french)
            if forms(entry.id)[0] not in filled_by_pages:
                # Its translation says what a plain placeholder holds.
                given = {name: how if wanted.get(name) != ("", None) else ("", None)
                         for name, how in given.items()}  # fmt: skip
            assert given == wanted, english


def test_every_english_template_is_found_again_from_its_finished_text():
    """Another template could fit it first, and garble it or translate a user's text."""
    samples = {"number": ("12.5", "12,5"), "t": ("ring", "anneau"), None: ("1.5", "1.5")}
    for entry in translated_entries():
        if MADE_IN_ENGLISH not in entry.auto_comments or not placeholders(forms(entry.id)[-1]):
            continue
        english, french = forms(entry.id)[-1], forms(entry.string)[-1]
        kinds = {
            n: "number" if spec else kind and "t"
            for n, (spec, kind) in placeholders(french).items()
        }
        english, french = (
            "".join(
                words + (samples[kinds[name]][side] if name else "")
                for words, name, _, _ in Formatter().parse(text)
            )
            for side, text in enumerate((english, french))
        )
        with speaking("fr"):
            assert translated(english) == french


def unmarked(tree, file, prose=PROSE):
    """The prose of a module that is in no mark, docstring or annotation."""

    def search(node):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        if isinstance(node, ast.Constant | ast.JoinedStr):
            for text in templates(node):
                if prose.match(re.sub(r"<.*?>|\{.*?\}", "", text, flags=re.DOTALL).strip()):
                    yield f"{file}:{node.lineno}: {text}"
            for part in getattr(node, "values", []):
                yield from search(part.value) if isinstance(part, ast.FormattedValue) else ()
            return
        marked = []
        if isinstance(node, ast.Call):
            literals = {"tr": node.args[:1], "trn": node.args[:2], "TypeVar": node.args}
            marked = literals.get(called_name(node), [english_argument(node, file)])
            marked += [keyword for keyword in node.keywords if keyword.arg == "default"]
            if called_name(node) in ("tr", "trn"):
                assert not any(isinstance(one, ast.JoinedStr) for one in marked), file
        marked += [getattr(node, "annotation", None), getattr(node, "returns", None)]
        for child in ast.iter_child_nodes(node):
            if child not in marked:
                yield from search(child)

    return search(tree)


@pytest.mark.parametrize(
    ("places", "prose"), [(PAGES, PROSE), (CORE, SENTENCE)], ids=["pages", "core"]
)
def test_the_source_holds_no_text_that_was_never_marked(places, prose):
    found = []
    for path in source_files("*.py"):
        if (file := path.relative_to(ROOT).as_posix()).startswith(places):
            found += unmarked(ast.parse(path.read_text(encoding="utf-8")), file, prose)
    assert [line for line in found if not NO_TEXTS.search(line)] == [], HOW


def test_the_search_for_unmarked_texts_finds_them():
    source = 'st.button("Save"); st.button(tr("Undo"), key="undo"); notice(f"{n} are still left")'
    assert list(unmarked(ast.parse(source), "f")) == ["f:1: Save", "f:1: {n} are still left"]
