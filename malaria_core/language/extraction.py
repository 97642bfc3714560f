"""Finding every text for the catalogue in the program's source."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from malaria_core.language.browser import IN_HTML, texts_in_script

ROOT = Path(__file__).parents[2]
_ENGLISH_ARGUMENT = {"phrase": 0, "required": 1, "require_past": 1, "tidy": 1}
"""The functions that take an English text, and its place among their arguments."""
_PYTHONS_ERRORS = {"AttributeError", "KeyError", "RuntimeError", "TimeoutError", "ValueError"}
_ONLY_IN_COMMANDS = tuple(
    f"malaria_core/{package}"
    for package in (
        "cli/", "cluster", "learning/datasets", "learning/evaluation", "learning/simulation",
        "learning/training", "papers/",
    )
)  # fmt: skip
"""No page shows their errors."""


class Text(NamedTuple):
    """One use of a text."""

    forms: tuple[str, ...]
    """The template, or its singular and plural."""
    file: str
    is_made_in_english: bool = False


def source_files(pattern: str) -> list[Path]:
    """Those of the package, and those of the pages."""
    pages = [*ROOT.glob(pattern), *(ROOT / "pages").glob(pattern)]
    return sorted([*(ROOT / "malaria_core").rglob(pattern), *pages])


def all_texts() -> Iterator[Text]:
    """Of Python, of scripts and of HTML."""
    for pattern, find in (("*.py", _in_python), ("*.js", _in_script), ("*.html", _in_html)):
        for path in source_files(pattern):
            yield from find(path.read_text(encoding="utf-8"), path.relative_to(ROOT).as_posix())


def _in_script(source: str, file: str) -> Iterator[Text]:
    return (Text(forms, file) for forms in texts_in_script(source))


def _in_html(source: str, file: str) -> Iterator[Text]:
    return (Text((text,), file) for text in IN_HTML.findall(source))


def _in_python(source: str, file: str) -> Iterator[Text]:
    for call in ast.walk(ast.parse(source)):
        if not (isinstance(call, ast.Call) and call.args):
            continue
        name = called_name(call)
        if name == "tr":
            yield from (Text((text,), file) for text in templates(call.args[0]))
        elif name == "trn":
            yield Text((*templates(call.args[0]), *templates(call.args[1])), file)
        elif name == "counted" and not file.startswith(_ONLY_IN_COMMANDS):
            for noun in templates(call.args[1]):
                yield Text((f"{{n:,}} {noun}", f"{{n:,}} {noun}s"), file, True)
        elif english := english_argument(call, file):
            yield from (Text((text,), file, True) for text in templates(english))


def called_name(call: ast.Call) -> str:
    """Without its module."""
    return ast.unparse(call.func).rpartition(".")[2]


def english_argument(call: ast.Call, file: str) -> ast.expr | None:
    """The argument of a mark, or the message of one of our errors."""
    name = called_name(call)
    is_ours = name.endswith("Error") and name not in _PYTHONS_ERRORS
    place = 0 if is_ours and not file.startswith(_ONLY_IN_COMMANDS) else _ENGLISH_ARGUMENT.get(name)
    return call.args[place] if place is not None and place < len(call.args) else None


def templates(node: ast.expr) -> Iterator[str]:
    """Each text that an expression spells out. An f-string's expressions become placeholders."""
    match node:
        case ast.Constant(str(text)) if text.strip():
            yield text.strip()
        case ast.JoinedStr(parts):
            names: list[str] = []
            yield "".join(_part(part, names) for part in parts).strip()
        case ast.IfExp(_, first, second) | ast.BinOp(first, ast.Add(), second):
            yield from (*templates(first), *templates(second))
        case ast.BoolOp(_, values):
            yield from (text for value in values for text in templates(value))


def _part(part: ast.expr, names: list[str]) -> str:
    if not isinstance(part, ast.FormattedValue):
        return str(ast.literal_eval(part)).replace("{", "{{").replace("}", "}}")
    name = _name_of(part.value).strip("_").lower()
    names.append(name)
    spec = "".join(templates(part.format_spec)) if part.format_spec else ""
    repeat = names.count(name)
    return f"{{{name}{repeat if repeat > 1 else ''}{spec and ':'}{spec}}}"


def _name_of(node: ast.expr) -> str:
    """The first name in an expression, which tells the translator what it holds."""
    for inner in ast.walk(node):
        match inner:
            case ast.Name(name) | ast.Attribute(_, name):
                return name
    return "value"
