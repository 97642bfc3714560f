"""Two people work on the same specimens, in any order, each from a screen that may be stale."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.reports import calls, signing
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.worklist import entries
from malaria_core.store.database import Store
from tests.support import (
    BOSS,
    FIRST,
    add,
    cell,
    cell_row,
    entry,
    field_of,
    scattered,
    set_settings,
    tally,
    waiting,
)

FILM = scattered(90, 3)
INFECTED = set(range(0, 90, 10))
WHO = st.sampled_from([FIRST, BOSS])
WHICH = st.integers(0, 5)


class Picture:
    """A strip of the film, in which the model finds only some of the parasites."""

    def __init__(self, name, left, right, sharpness, called):
        self.shown = {n: place for n, place in enumerate(FILM) if left <= place[0] <= right}
        self.called = called & self.shown.keys()
        cells = [cell(*at, "ring" if n in called else "uninfected") for n, at in self.shown.items()]
        self.field = replace(field_of(cells, name, sharpness), file=name)


PICTURES = [
    Picture("left", 0, 300, 0.4, {0, 10, 20, 30, 40, 5}),
    Picture("left, blurred", 0, 300, 0.2, {0, 50, 60}),
    Picture("right", 130, 999, 0.41, INFECTED - {80}),
    Picture("middle", 90, 340, 0.3, set()),
]
NUMBER_AT = {tuple(place): number for number, place in enumerate(FILM.tolist())}


class TwoUsers(RuleBasedStateMachine):
    """The reader is faultless, so the true count follows from sets, which have no order."""

    def __init__(self, outcomes):
        super().__init__()
        self.outcomes, self.home = outcomes, tempfile.TemporaryDirectory()
        self.store = Store(Path(self.home.name))
        set_settings(self.store, fewest_red_cells=20, severe_share=0.12)
        self.fields = {}  # by specimen, then by id: the picture, and whether it is excluded
        self.decided = {}  # by specimen: the cells that have a verdict
        self.signed = {}  # by specimen: its report, while it is locked
        self.screens = {}  # by user

    def teardown(self):
        assert verify_store(self.store).faults == []
        self.store.close()
        self.home.cleanup()

    def chosen(self, which):
        return list(self.fields)[which % len(self.fields)]

    def act(self, name, user, action):
        """On whatever the user's screen shows. It may succeed only if that is still true."""
        shown = self.screens[user.name]
        current = entry(self.store, shown.specimen.id)
        try:
            action(shown)
        except ConflictError:
            assert (shown.seen, shown.conclusion) != (current.seen, current.conclusion)
            self.outcomes.add("stale")
        except RuleError:
            pass
        else:
            for column in ("patient", "species", "rapid_test", "locked", "void"):
                assert getattr(shown.specimen, column) == getattr(current.specimen, column)
            self.outcomes.add(name)
        self.screens[user.name] = entry(self.store, shown.specimen.id)

    @initialize(pictures=st.permutations(PICTURES))
    def begin(self, pictures):
        self.register(BOSS)
        for picture in pictures[:2]:
            self.add(0, picture)
        self.review(FIRST, 0, 99)
        self.look(FIRST, 0)

    @precondition(lambda self: len(self.fields) < 2)
    @rule(user=WHO)
    def register(self, user):
        specimen_id = registration.register(self.store, user.name, f"A{len(self.fields)}", "P1")
        self.fields[specimen_id], self.decided[specimen_id] = {}, set()
        self.screens[user.name] = entry(self.store, specimen_id)

    @rule(user=WHO, which=WHICH)
    def look(self, user, which):
        self.screens[user.name] = entry(self.store, self.chosen(which))

    @rule(which=WHICH, picture=st.sampled_from(PICTURES))
    def add(self, which, picture):
        specimen_id = self.chosen(which)
        if entry(self.store, specimen_id).changeable:
            self.fields[specimen_id][add(self.store, specimen_id, picture.field)] = (picture, False)

    @rule(user=WHO, which=WHICH, number=WHICH)
    def exclude_or_include(self, user, which, number):
        fields = self.fields[self.chosen(which)]
        with suppress(RuleError, IndexError):
            field_id, (picture, excluded) = list(fields.items())[number % 3]
            set_excluded(self.store, user, field_id, "why", excluded=not excluded)
            fields[field_id] = (picture, not excluded)
            self.outcomes.add("exclude")

    def decide(self, user, specimen_id, rows):
        numbers = [NUMBER_AT[row.x, row.y] for row in rows]
        verdicts = [
            decisions.Verdict.on(row, "ring" if number in INFECTED else "uninfected")
            for row, number in zip(rows, numbers, strict=True)
        ]
        decisions.decide(self.store, user, specimen_id, verdicts, singly=True)
        self.decided[specimen_id].update(numbers)

    @rule(user=WHO, which=WHICH, most=st.sampled_from([99, 1]))
    def review(self, user, which, most):
        specimen_id = self.chosen(which)
        with suppress(RuleError):
            self.decide(user, specimen_id, waiting(self.store, specimen_id, user)[:most])

    @rule(user=WHO, which=WHICH, number=WHICH, missed=st.sampled_from(sorted(INFECTED)))
    def click(self, user, which, number, missed):
        specimen_id = self.chosen(which)
        with suppress(RuleError, LookupError):
            field_id, (picture, _) = list(self.fields[specimen_id].items())[number % 3]
            row_id = pick_out(self.store, field_id, *map(int, picture.shown[missed]))
            self.decide(user, specimen_id, [cell_row(self.store, row_id)])

    @rule(user=WHO, patient=st.sampled_from(["P2", "P1", "p1"]))
    def correct(self, user, patient):
        def save(shown):
            rest = {
                "accession": shown.specimen.accession,
                "taken_at": None,
                "red_cells_per_ul": None,
                "white_cells_per_ul": None,
            }
            registration.correct(self.store, user, shown.seen, "why", patient=patient, **rest)

        self.act("correct", user, save)

    @rule(user=WHO, rapid=st.sampled_from(["positive", "negative"]))
    def finish_and_sign(self, user, rapid):
        read = {"species": "falciparum", "rapid_test": rapid}
        self.act(
            "findings",
            user,
            lambda shown: registration.record_findings(self.store, user, shown.seen, **read),
        )
        self.act(
            "call", user, lambda shown: calls.record_call(self.store, user, shown.seen, "ward")
        )
        self.sign(user)

    @rule(user=WHO)
    def sign(self, user):
        def press(shown):
            report = signing.sign(self.store, user, shown.seen, shown.conclusion)
            assert (report.patient, report.headline) == (
                shown.specimen.patient,
                shown.conclusion.headline,
            )
            self.signed[shown.specimen.id] = (report, tally(self.store, shown.specimen.id))

        self.act("sign", user, press)

    @precondition(lambda self: self.signed)
    @rule(user=WHO, voiding=st.sampled_from([False, False, True]))
    def amend_or_void(self, user, voiding):
        def press(shown):
            change = registration.void if voiding else signing.open_amendment
            change(self.store, user, shown.seen, "why")
            self.signed.pop(shown.specimen.id, None)

        self.act("void" if voiding else "amend", user, press)

    @rule(fewest=st.sampled_from([20, 70]), per_ul=st.sampled_from([4_000_000, 5_000_000]))
    def change_settings(self, fewest, per_ul):
        with suppress(RuleError):
            set_settings(self.store, fewest_red_cells=fewest, assumed_red_cells_per_ul=per_ul)
            self.outcomes.add("settings while signed" if self.signed else "settings")

    @invariant()
    def signed_results_never_change(self):
        with self.store.read() as session:
            locked = {
                one.specimen.id: (one.conclusion, tally(self.store, one.specimen.id))
                for one in entries(session)
                if one.specimen.locked
            }
        assert locked == self.signed

    @invariant()
    def counts_follow_from_what_was_added_and_not_from_its_order(self):
        for specimen_id, fields in self.fields.items():
            included = [picture for picture, excluded in fields.values() if not excluded]
            shown = {number for picture in included for number in picture.shown}
            called = {number for picture in included for number in picture.called}
            counted, decided = tally(self.store, specimen_id), self.decided[specimen_id]
            assert counted.reference_cells == len(shown)
            assert counted.stages.get("ring", 0) == len(shown & decided & INFECTED)
            assert counted.undecided == len(called - decided)


def test_signed_results_never_change_and_counts_do_not_depend_on_order():
    outcomes = set()
    run_state_machine_as_test(
        lambda: TwoUsers(outcomes), settings=settings(max_examples=14, stateful_step_count=25)
    )
    assert outcomes >= {
        "exclude",
        "correct",
        "sign",
        "amend",
        "void",
        "stale",
        "settings while signed",
    }
