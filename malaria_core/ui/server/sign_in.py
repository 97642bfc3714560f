"""The sign-in form. It is plain HTML, so that nothing of the dashboard is served before it."""

from contextlib import AbstractContextManager
from html import escape
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from malaria_core.errors import MalariaError, RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.wording import RESEARCH_USE, TRANSLATED_BY_MODEL
from malaria_core.language import (
    ENGLISH,
    LANGUAGES,
    browser_html,
    preferred_language,
    reader,
    speaking,
    tr,
    translated,
)
from malaria_core.ui import context
from malaria_core.ui.server.network import is_from_this_machine

SIGN_IN = "/sign-in"
_PAGE = (Path(__file__).parents[1] / "browser" / "sign_in.html").read_text(encoding="utf-8")


def speaking_to(request: Request) -> AbstractContextManager[None]:
    """In the language that the address names, as a page's scripts do, or else the browser's."""
    wanted = request.query_params.get("language", ""), request.headers.get("accept-language", "")
    return speaking(preferred_language(",".join(wanted)))


def _is_first_visit(request: Request) -> bool:
    """Nobody has an account yet, and the visitor sits at this machine."""
    return is_from_this_machine(request) and not accounts.users(context.store())


def _enter(request: Request, form: dict[str, str]) -> Response:
    store = context.store()
    name, password = form.get("name", ""), form.get("password", "")
    if _is_first_visit(request):
        if password != form.get("again"):
            raise RuleError("The two passwords differ.")
        accounts.add_user(
            store,
            accounts.MACHINE,
            name,
            password,
            supervisor=True,
            may_sign=True,
            only_if_first=True,
        )
    response = RedirectResponse("/", 303)
    token = accounts.sign_in(store, name, password)
    chosen = request.query_params.get("language")
    if chosen in LANGUAGES and (user := accounts.signed_in_user(store, token)):
        accounts.choose_language(store, user, chosen)
    response.set_cookie(
        context.COOKIE,
        token,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return response


async def sign_in_page(request: Request) -> Response:
    """Show the form, or take it in. In a new store it makes the first supervisor."""
    if context.is_demo():
        return RedirectResponse("/", 303)
    problem = ""
    form = {}
    if request.method == "POST":
        form = {
            name: str(value)
            for name, value in (await request.form(max_files=0, max_fields=5)).items()
        }
        try:
            return await run_in_threadpool(_enter, request, form)
        except MalariaError as error:
            problem = str(error)
    with speaking_to(request):
        page = _page(form.get("name", ""), problem, is_first=_is_first_visit(request))
    return HTMLResponse(page, 401 if problem else 200)


def _page(name: str, problem: str, *, is_first: bool) -> str:
    language = reader().language
    texts = {
        "language": language,
        "heading": tr("Make the first supervisor") if is_first else tr("Sign in"),
        "again": "" if is_first else "hidden",
        "name": name,
        "problem": translated(problem),
        "research_use": translated(RESEARCH_USE),
        "translation": "" if language == ENGLISH else translated(TRANSLATED_BY_MODEL),
    }
    others = " ".join(
        f'<a href="?language={code}" lang="{code}">{own_name}</a>'
        for code, own_name in LANGUAGES.items()
        if code != language
    )
    escaped = {place: escape(text) for place, text in texts.items()}
    return Template(browser_html(_PAGE)).substitute(escaped, other_languages=others)


def sign_out(request: Request) -> Response:
    """End this browser's sign-in."""
    accounts.sign_out(context.store(), request.cookies.get(context.COOKIE, ""))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(context.COOKIE)
    return response
