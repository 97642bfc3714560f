"""The sign-in form. It is plain HTML, so that nothing of the dashboard is served before it."""

from html import escape
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from malaria_core.errors import MalariaError, RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.ui import context
from malaria_core.ui.server.network import is_from_this_machine

SIGN_IN = "/sign-in"
_PAGE = Template(
    (Path(__file__).parents[1] / "browser" / "sign_in.html").read_text(encoding="utf-8")
)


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
    if request.method == "POST":
        form = {
            name: str(value)
            for name, value in (await request.form(max_files=0, max_fields=5)).items()
        }
        try:
            return await run_in_threadpool(_enter, request, form)
        except MalariaError as error:
            problem = str(error)
    first = _is_first_visit(request)
    page = _PAGE.substitute(
        heading="Make the first supervisor" if first else "Sign in",
        again="" if first else "hidden",
        problem=escape(problem),
        research_use=RESEARCH_USE,
    )
    return HTMLResponse(page, 401 if problem else 200)


def sign_out(request: Request) -> Response:
    """End this browser's sign-in."""
    accounts.sign_out(context.store(), request.cookies.get(context.COOKIE, ""))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(context.COOKIE)
    return response
