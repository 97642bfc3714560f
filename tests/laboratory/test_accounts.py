from datetime import timedelta

import pytest
from argon2 import PasswordHasher

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.store.tables import User, now
from tests.support import all_rows

PASSWORD = "correct horse"
PLAIN = accounts.Rights(supervisor=False, may_sign=False, active=True)


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(1, 8, 1))


@pytest.fixture
def boss(store):
    return accounts.add_user(store, accounts.MACHINE, "Boss", PASSWORD, supervisor=True)


@pytest.fixture
def wait(monkeypatch):
    def until(**later):
        monkeypatch.setattr(accounts, "now", lambda: now() + timedelta(**later))

    return until


def test_neither_password_nor_token_is_stored(store, boss):
    token = accounts.sign_in(store, " boss ", PASSWORD)
    assert accounts.signed_in_user(store, token).name == "Boss"
    assert boss.password_hash.startswith("$argon2id$")
    on_disk = b"".join(path.read_bytes() for path in store.home.glob("malaria.sqlite*"))
    assert PASSWORD.encode() not in on_disk
    assert token.encode() not in on_disk
    accounts.sign_out(store, token)
    assert accounts.signed_in_user(store, token) is None


@pytest.mark.parametrize("name", ["Boss", "nobody"])
def test_guessing_is_slowed_alike_for_real_and_unknown_names(store, boss, wait, name):
    for _ in range(accounts.FREE_GUESSES):
        with pytest.raises(RuleError, match="is wrong"):
            accounts.sign_in(store, name, "a guess")
    with pytest.raises(RuleError, match="Try again"):
        accounts.sign_in(store, name, PASSWORD)
    wait(seconds=6)
    assert accounts.sign_in(store, "Boss", PASSWORD)


def test_idle_users_are_signed_out_and_active_ones_are_not(store, boss, wait):
    idle, active = (accounts.sign_in(store, "Boss", PASSWORD) for _ in range(2))
    wait(minutes=10)
    accounts.signed_in_user(store, idle)
    accounts.signed_in_user(store, active, active_now=True)
    wait(minutes=16)
    assert accounts.signed_in_user(store, idle, active_now=True) is None
    assert accounts.signed_in_user(store, active)


def test_a_reset_signs_out_and_must_be_changed(store, boss):
    accounts.add_user(store, accounts.MACHINE, "tech", PASSWORD)
    token = accounts.sign_in(store, "tech", PASSWORD)
    accounts.reset_password(store, boss, "tech", "temporary one")
    assert accounts.signed_in_user(store, token) is None
    assert accounts.signed_in_user(
        store, accounts.sign_in(store, "tech", "temporary one")
    ).must_change_password
    accounts.change_password(store, "tech", "temporary one", "my very own")
    assert not accounts.signed_in_user(
        store, accounts.sign_in(store, "tech", "my very own")
    ).must_change_password


def test_what_accounts_refuse(store, boss):
    tech = accounts.add_user(store, boss, "tech", PASSWORD)
    refusals = {
        "Only a supervisor": lambda: accounts.reset_password(store, tech, "Boss", PASSWORD),
        "taken": lambda: accounts.add_user(store, boss, "TECH", PASSWORD),
        "Give a user name": lambda: accounts.add_user(store, boss, "\u200b", PASSWORD),
        "name is taken": lambda: accounts.add_user(store, boss, "Command\u200b Line", PASSWORD),
        "at least 10": lambda: accounts.add_user(store, boss, "new", "short"),
        "made already": lambda: accounts.add_user(
            store, accounts.MACHINE, "new", PASSWORD, only_if_first=True
        ),
        "one active supervisor": lambda: accounts.change_user(
            store, boss, "Boss", supervisor=True, may_sign=True, active=False
        ),
    }
    for message, attempt in refusals.items():
        with pytest.raises(RuleError, match=message):
            attempt()


def change(store, by, name, rights, **others):
    return accounts.change_user(store, by, name, **rights._asdict(), **others)


def test_reactivating_a_user_revives_no_sign_in(store, boss):
    accounts.add_user(store, boss, "tech", PASSWORD)
    token = accounts.sign_in(store, "tech", PASSWORD)
    change(store, boss, "tech", PLAIN._replace(may_sign=True))
    assert accounts.signed_in_user(store, token).may_sign
    for active in (False, True):
        change(store, boss, "tech", PLAIN._replace(active=active))
        assert accounts.signed_in_user(store, token) is None


def test_a_change_is_made_whole_or_not_at_all(store, boss):
    accounts.add_user(store, boss, "tech", PASSWORD)
    signer = PLAIN._replace(may_sign=True)
    before = all_rows(store)
    with pytest.raises(RuleError, match="one active supervisor"):
        change(store, boss, "Boss", PLAIN, password="another password")
    with pytest.raises(RuleError, match="at least 10"):
        change(store, boss, "tech", signer, password="short")
    with pytest.raises(ConflictError):
        change(store, boss, "tech", signer, password="another password", seen=signer)
    assert not change(store, boss, "tech", PLAIN, seen=PLAIN)
    assert all_rows(store) == before
    assert change(store, boss, "tech", signer, password="another password", seen=PLAIN)
    token = accounts.sign_in(store, "tech", "another password")
    assert accounts.signed_in_user(store, token).may_sign


def test_a_reset_during_a_sign_in_wins(store, boss, monkeypatch):
    check = accounts._check_password

    def check_then_reset(*arguments):
        user = check(*arguments)
        accounts.reset_password(store, accounts.MACHINE, "Boss", "another password")
        return user

    monkeypatch.setattr(accounts, "_check_password", check_then_reset)
    with pytest.raises(RuleError, match="is wrong"):
        accounts.sign_in(store, "Boss", PASSWORD)


SPELLINGS = ["émile", "E\u0301mile", "Émi\u200ble"]


def test_a_name_means_one_user_however_it_is_spelt(store, boss):
    accounts.add_user(store, boss, "Émile", PASSWORD)
    for name in SPELLINGS:
        with pytest.raises(RuleError, match="taken"):
            accounts.add_user(store, boss, name, PASSWORD)
        token = accounts.sign_in(store, name, PASSWORD)
        assert accounts.signed_in_user(store, token).name == "Émile"


@pytest.mark.parametrize("exists", [True, False])
def test_other_spellings_give_no_more_guesses(store, boss, exists):
    if exists:
        accounts.add_user(store, boss, "Émile", PASSWORD)
    for name in SPELLINGS:
        with pytest.raises(RuleError, match="is wrong"):
            accounts.sign_in(store, name, "a guess")
    with pytest.raises(RuleError, match="Try again"):
        accounts.sign_in(store, "Émile", "a guess")


def test_namesakes_in_an_older_store_stay_two_users(store, boss):
    passwords = {"Émile": "the first password", "émile": "the second password"}
    with store.write() as session:
        for name, password in passwords.items():
            hashed = accounts._HASHER.hash(password)
            session.add(User(name=name, password_hash=hashed, **PLAIN._asdict()))
    for name, password in passwords.items():
        token = accounts.sign_in(store, name, password)
        assert accounts.signed_in_user(store, token).name == name
    for name in ("émile", "ÉMILE"):
        with pytest.raises(RuleError, match="is wrong"):
            accounts.sign_in(store, name, passwords["Émile"])
    with pytest.raises(RuleError, match="Several users"):
        accounts.reset_password(store, boss, "ÉMILE", PASSWORD)
