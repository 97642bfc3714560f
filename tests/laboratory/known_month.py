"""A month whose figures are known: February 2021, in a zone two hours ahead of UTC."""

from datetime import UTC, date, datetime, timedelta

from malaria_core.laboratory.specimens.registration import register
from malaria_core.store.tables import Specimen
from tests.support import add_cells, agree_with_model, amend, findings, sign, void

MONTH = date(2021, 2, 1)
ZONE = "Africa/Kigali"
SIGNED = {
    # Taken (UTC), patient, age in months, sex, pregnant, ward, species, minutes to the result.
    "first minute": ((1, 31, 22, 0), "child", 59, "male", None, "Ward 1", "falciparum", 20),
    "again": ((2, 3, 9, 0), "child", 59, "male", None, "ward 1", "falciparum", 30),
    "five": ((2, 3, 10, 0), "five", 60, "female", False, "Ward 1", None, 40),
    "amended": ((2, 9, 9, 0), "mother", 180, "female", True, "=Antenatal", "falciparum", 50),
    "last minute": ((2, 28, 21, 59), "unknown", None, None, None, "", None, 200),
    "january": ((1, 31, 21, 59), "early", 9, "male", None, "", "vivax", 1),
    "march": ((2, 28, 22, 0), "late", 9, "male", None, "", "vivax", 1),
    "void": ((2, 9, 9, 0), "wrong", 9, "male", None, "", "vivax", 1),
}


def fill_month(store):
    """Five are tested and three positive, one of them amended to vivax. One more is not signed."""
    ids = {}
    for name, (taken, patient, age, sex, pregnant, ward, species, minutes) in SIGNED.items():
        taken_at = datetime(2021, *taken, tzinfo=UTC)
        ids[name] = own = register(
            store, "first", f"M {name}", f"M {patient}", taken_at,
            age_months=age, sex=sex, pregnant=pregnant, ward=ward,
        )  # fmt: skip
        add_cells(store, own, uninfected=500, ring=int(bool(species)))
        if species:
            agree_with_model(store, own)
            findings(store, own, species=species)
        signed_at = sign(store, own).signed_at
        with store.write() as session:
            session.get(Specimen, own).received_at = signed_at - timedelta(minutes=minutes)
    void(store, ids["void"])
    amend(store, ids["amended"])
    findings(store, ids["amended"], species="vivax")
    sign(store, ids["amended"])
    amend(store, ids["again"])  # its report stands meanwhile
    findings(store, ids["again"], species="ovale")
    unsigned = register(store, "first", "M unsigned", "M waits", datetime(2021, 2, 9, tzinfo=UTC))
    add_cells(store, unsigned, uninfected=9, ring=3)
