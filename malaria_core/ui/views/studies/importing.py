"""Importing a study from a folder on the computer that runs the dashboard."""

from pathlib import Path

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.studies.background import BackgroundImport
from malaria_core.laboratory.studies.enrolment import check_against_store, withdraw_study
from malaria_core.laboratory.studies.importing import is_importing
from malaria_core.laboratory.studies.manifest import StudyError
from malaria_core.laboratory.studies.manifest_values import DateOrder
from malaria_core.laboratory.studies.plans import Plan, Source, make_plan
from malaria_core.laboratory.studies.stored import slides_analysed
from malaria_core.language import date_and_time, number, phrase, tr, translated
from malaria_core.store.tables import Study
from malaria_core.system.paths import typed_folder
from malaria_core.system.sheet_reading import MOST_BYTES
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.components import table

_STARTED = "started_import"
_MOST_SHOWN = 200
_POLL_SECONDS = 1
_DATE_ORDERS: dict[DateOrder | None, str] = {
    None: phrase("As the dates themselves show"),
    "day-first": phrase("The day comes first"),
    "month-first": phrase("The month comes first"),
}


def show_import_form() -> None:
    """The boxes keep their values, so that a fault can be put right and the import tried again."""
    if not context.user().supervisor:
        notice(tr("A supervisor can import a study."))
        return
    with st.form("import", enter_to_submit=False):
        st.caption(
            tr(
                "Each subfolder is a slide. A manifest has a column headed slide, and may have "
                "patient, arm, hours, date, red cells and white cells. Import the same folder "
                "again to resume, or to add slides."
            )
        )
        left, right = st.columns(2)
        folder = left.text_input(
            tr("Folder, on the computer that runs the dashboard"), key="study_folder"
        )
        name = left.text_input(
            tr("Name of the study"), placeholder=tr("The folder's name"), key="study_name"
        )
        upload = right.file_uploader(
            tr("Manifest, unless the folder holds manifest.csv or manifest.xlsx"),
            ["csv", "tsv", "txt", "xlsx"],
            key="study_manifest",
            max_upload_size=MOST_BYTES // 10**6,
        )
        with st.expander(tr("More choices")):
            dates = st.selectbox(
                tr("Dates such as 01/02/2027"),
                list(_DATE_ORDERS),
                format_func=lambda order: translated(_DATE_ORDERS[order]),
                key="study_dates",
            )
            merge = st.checkbox(tr("Count a slide's own subfolders together"), key="study_merge")
            reason = st.text_input(
                tr("Reason, if the manifest corrects stored slides"), key="study_reason"
            )
        buttons = st.container(horizontal=True)
        checking = buttons.form_submit_button(tr("Check"))
        starting = buttons.form_submit_button(tr("Import"), type="primary")
    if checking or starting:
        with context.reported():
            manifest = upload.getvalue() if upload else None
            source = Source(typed_folder(folder), manifest, dates, merge)
            _submit(source, name.strip() or source.folder.name, reason, starting=starting)


def _submit(source: Source, name: str, reason: str, *, starting: bool) -> None:
    store = context.store()
    require_supervisor(context.user())
    try:
        with st.spinner(tr("Reading the folder")), store.read() as session:
            plan = make_plan(source, read_settings(store).zone)
            name = check_against_store(session, plan, name, reason)
    except StudyError as error:
        notice(translated(str(error)), "problem")
        faults = [{tr("Row"): one.row, tr("Fault"): translated(one.text)} for one in error.faults]
        table("faults", faults[:_MOST_SHOWN])
        return
    if not starting:
        _show_plan(plan)
    elif _is_running():
        raise RuleError("Another import is running. Start this one when it has ended.")
    else:
        st.session_state[_STARTED] = BackgroundImport(store, context.user(), source, name, reason)
        st.session_state["import_notes"] = _notes(plan)
        st.rerun()


def _notes(plan: Plan) -> list[str]:
    skipped = [
        tr("{file} is skipped. {reason}", file=Path(one.file).name, reason=translated(one.reason))
        for one in plan.folder.skipped[:5]
    ]
    if len(plan.folder.skipped) > len(skipped):
        skipped.append(tr("Files skipped in all: {n:,}.", n=len(plan.folder.skipped)))
    return [*map(translated, plan.notes), *skipped]


def _show_plan(plan: Plan) -> None:
    headline(tr("No fault was found. Slides: {n:,}.", n=len(plan.described)), *_notes(plan))
    rows = [
        {
            tr("Slide"): one.slide,
            tr("Patient"): one.patient or tr("Culture"),
            tr("Arm"): one.arm,
            tr("Hours"): None if one.hours is None else number(one.hours, "g"),
            tr("Taken"): one.taken_at and date_and_time(one.taken_at),
            tr("Red cells per µL"): one.red_cells_per_ul and number(one.red_cells_per_ul),
            tr("White cells per µL"): one.white_cells_per_ul and number(one.white_cells_per_ul),
            tr("Files"): number(len(plan.folder.slides[one.slide])),
        }
        for one in list(plan.described.values())[:_MOST_SHOWN]
    ]
    table("plan", rows, styles=[{tr("Slide"): "name"}] * len(rows))


def _is_running() -> bool:
    started = st.session_state.get(_STARTED)
    return bool(started and started.running) or is_importing(context.store())


def take_finished_import() -> str | None:
    """The name of the study whose import, begun in this tab, has just ended. It says how."""
    started = st.session_state.get(_STARTED)
    if started is None or started.running:
        return None
    del st.session_state[_STARTED]
    notes = st.session_state.pop("import_notes", [])
    problem, refused, first = started.outcome
    if problem:
        notice(translated(problem), "problem")
        return None
    if first:
        example = {"file": first.file, "reason": translated(first.reason)}
        notice(
            tr("Files refused: {n:,}, such as {file}. {reason}", n=refused, **example), "warning"
        )
    notice(" ".join([tr("The study {name} is imported.", name=started.name), *notes]))
    return started.name


def follow_import() -> None:
    """Show how far an import has come, whoever began it. The page is drawn again at its end."""
    if _STARTED not in st.session_state and not _is_running():
        return

    @st.fragment(run_every=_POLL_SECONDS)
    def poll() -> None:
        if not _is_running():
            st.rerun()
        with context.store().read() as session:
            done, total = slides_analysed(session) if is_importing(context.store()) else (0, 0)
        text = tr("A study is being imported. You may leave this page.")
        if total:
            text += " " + tr("Slides: {done:,} of {total:,}.", done=done, total=total)
        st.progress(done / max(total, 1), text)

    poll()


def show_withdrawal(study: Study) -> None:
    """It cannot be undone, so it takes a reason and a confirmation."""
    if not context.user().supervisor:
        return
    key = f"withdraw_{study.id}"

    @context.action
    def withdraw() -> str:
        if not st.session_state[f"{key}_sure"]:
            raise RuleError("Nothing was voided. Tick the box to confirm.")
        reason = st.session_state[f"{key}_reason"]
        withdraw_study(context.store(), context.user(), study.name, reason)
        return tr("The study is withdrawn.")

    with st.expander(tr("Withdraw this study")), st.form(key, border=False, enter_to_submit=False):
        notice(tr("This voids every slide of {name}.", name=study.name), "warning")
        st.text_input(tr("Reason for voiding"), key=f"{key}_reason")
        st.checkbox(tr("I understand that this cannot be undone."), key=f"{key}_sure")
        st.form_submit_button(tr("Withdraw the study"), on_click=withdraw)
