"""A phone, or a camera on the laptop, sweeps a slide into the specimen with which it is paired."""

import base64
import re
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from itertools import count, islice

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from malaria_core.cli.bench.browser import sign_in
from malaria_core.imaging.drawing import jpeg
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import capture
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.registration import register
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.sweep import Hand, sweep, to_and_fro
from malaria_core.store.database import open_store
from malaria_core.store.tables import now
from malaria_core.ui import context
from malaria_core.ui.server import phones
from malaria_core.ui.server.capture import PAIRINGS, path_of
from malaria_core.ui.server.network import answers
from malaria_core.ui.widgets.components import data_url, source
from tests.browser.actions import open_other, press, see, visit
from tests.browser.conftest import PASSWORD
from tests.browser.machines import SERVER_ADDRESS, browser_at, serving, two_machines
from tests.support import BOSS, FIRST, correct, entry, eventually, tally

SIZE = (800, 600)
STOPS = to_and_fro(3, 2, (700, 500))
ENDED = "This code has ended, or is for another specimen"
PHONE = {"viewport": {"width": 390, "height": 760}, "ignore_https_errors": True}
KNOCK = f"import socket; exit(socket.socket().connect_ex(('{SERVER_ADDRESS}', 8502)) != 0)"


@pytest.fixture(scope="module")
def slide():
    return simulate(Scene(2200, 1100, 32, objects={"ring": 8}), seed=3).pixels


@pytest.fixture(scope="module")
def camera(slide, tmp_path_factory):
    """Chromium's options for a camera that shows a sweep, again and again."""
    path = tmp_path_factory.mktemp("camera") / "sweep.mjpeg"
    frames = sweep(slide, [*STOPS[:3], STOPS[1], *STOPS[3:]], SIZE, Hand(pause_seconds=1))
    path.write_bytes(b"".join(jpeg(frame, 92) for frame in frames))
    fake = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
    return (*fake, f"--use-file-for-fake-video-capture={path}")


def scanned_address(page):
    shown = page.get_by_alt_text("Pairing code").get_attribute("src")
    picture = np.frombuffer(base64.b64decode(shown.partition(",")[2]), np.uint8)
    return cv2.QRCodeDetectorAruco().detectAndDecode(cv2.imdecode(picture, cv2.IMREAD_COLOR))[0]


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=60_000)


def stored(store, specimen_id):
    with store.read() as session:
        return fields_of(session, specimen_id)


def test_a_phone_pairs_by_the_code_and_sweeps_until_there_is_enough(browser, camera, tmp_path):
    with (
        two_machines() as (at_laptop, at_phone),
        serving(inside=at_laptop),
        browser_at(at_laptop, browser, tmp_path) as laptops,
        browser_at(at_phone, browser, tmp_path, *camera) as phones_own,
        closing(open_store()) as store,
    ):

        def is_listening():
            return subprocess.run([*at_phone, sys.executable, "-c", KNOCK]).returncode == 0

        change_settings(store, BOSS, "test", target_red_cells=1000)
        mine, other = (register(store, "boss", name, f"of {name}") for name in ("A-1", "A-2"))
        laptop = laptops.new_page(base_url="http://127.0.0.1:8501")
        sign_in(laptop, "http://127.0.0.1:8501", "boss", PASSWORD)
        visit(laptop, f"/analyse?specimen={mine}")
        laptop.get_by_role("radio", name="Live").click()
        see(laptop, "must listen on the local network")
        assert not is_listening()
        press(laptop, "Allow phones")
        address = scanned_address(laptop)
        assert address.startswith(f"https://{SERVER_ADDRESS}:8502/capture/{mine}?")

        phone = phones_own.new_page(**PHONE)
        for path in ("sign-in", "field/1", "capture/../analyse", "capture/1/other"):
            assert phone.goto(f"https://{SERVER_ADDRESS}:8502/{path}").status == 404
        phone.goto(address.replace(f"/capture/{mine}?", f"/capture/{other}?"))
        shows(phone, ENDED)

        faults, delivered = [], []
        phone.on("pageerror", faults.append)
        phone.goto(address)
        expect(phone.get_by_role("button", name="A-1: start")).to_be_visible()
        # The first frame reaches the laptop, but its answer is lost.
        phone.expose_function("delivered", delivered.append)
        phone.evaluate(
            """() => {
              const send = fetch;
              let lose = true;
              window.fetch = async (address, options) => {
                const answer = await send(address, options);
                if (!options.body) return answer;
                delivered(new Uint8Array(await crypto.subtle.digest("SHA-1", options.body)).join());
                if (lose) throw new TypeError((lose = false));
                return answer;
              };
            }"""
        )
        phone.context.set_offline(True)
        press(phone, "A-1: start")
        shows(phone, re.compile("no connection.* [23] pictures wait"))
        press(phone, "Pause")
        assert stored(store, mine) == []
        phone.context.set_offline(False)
        shows(laptop, re.compile(r"\d+ of 1,000 red cells"))
        press(phone, "A-1: start")
        shows(phone, "That is enough")
        shows(laptop, re.compile(r"1,\d+ of 1,000 red cells"))
        eventually(lambda: not entry(store, mine).specimen.waiting)
        assert len(set(delivered)) == len(delivered) >= len(stored(store, mine))
        assert {(field.width, field.height) for field in stored(store, mine)} == {SIZE}
        assert len(stored(store, mine)) <= len(STOPS) + 2
        assert 1000 <= tally(store, mine).reference_cells <= 1260  # the slide has no more

        open_other(laptop, "A-2")
        shows(phone, "gone on to another code")
        phone.goto(scanned_address(laptop))
        expect(phone.get_by_role("button", name="A-2: start")).to_be_visible()
        press(laptop, "Stop the camera")
        shows(phone, ENDED)
        assert (stored(store, other), faults) == ([], [])


def test_a_camera_on_the_laptop_works_the_same_way(browser, camera, address, store, tmp_path):
    specimen_id = register(store, FIRST.name, "live-usb", "P")
    with browser_at((), browser, tmp_path, *camera) as laptops:
        page = laptops.new_page(base_url=address)
        sign_in(page, address, FIRST.name, PASSWORD)
        visit(page, f"/analyse?specimen={specimen_id}")
        page.get_by_role("radio", name="Live").click()
        see(page, "A supervisor can allow that here")
        with page.context.expect_page() as opened:
            press(page, "Use this computer's camera")
        press(opened.value, "live-usb: start")
        shows(page, re.compile(r"\d+ of 5,000 red cells"))
        correct(store, specimen_id, patient="someone else")
        shows(opened.value, "this specimen has changed")
        expect(opened.value.get_by_role("button")).to_have_count(0)


@pytest.fixture
def paired(store, monkeypatch):
    """A pairing in this process, and the address of the phones' port on this machine alone."""
    monkeypatch.setattr(context, "store", lambda: store)
    change_settings(store, BOSS, "test", phone_capture=True)
    specimen_id = register(store, FIRST.name, f"live-{now():%M%S%f}", "P")
    seen = entry(store, specimen_id).seen
    pairing = PAIRINGS.open(FIRST.name, accounts.sign_in(store, FIRST.name, PASSWORD), seen)
    with_other = PAIRINGS.open(BOSS.name, "", seen)  # which keeps the port open
    door = phones.open_door("127.0.0.1")
    yield pairing, door.url
    change_settings(store, BOSS, "test", phone_capture=False)
    eventually(lambda: not answers(door.host, door.port), 20)
    pairing.is_stopped = with_other.is_stopped = True


@pytest.mark.parametrize("cause", ["unused", "an hour", "signed out"])
def test_a_token_that_has_expired_is_refused(new_page, paired, store, cause):
    pairing, origin = paired
    page = new_page(origin)
    page.goto(path_of(pairing, "en"))
    expect(page.get_by_role("button", name="start")).to_be_visible()
    if cause == "signed out":
        accounts.sign_out(store, pairing.sign_in)
    elif cause == "unused":
        pairing.made_at -= timedelta(minutes=capture.UNUSED_MINUTES)
    else:
        pairing.made_at, pairing.used_at = now() - timedelta(hours=1), now()
    shows(page, ENDED)
    frames = f"/capture/{pairing.seen.specimen_id}/frames"
    token = {"Authorization": f"Bearer {pairing.token}"}
    assert page.request.post(frames, data=b"x", headers=token).status == 403


def test_a_token_opens_nothing_of_the_dashboard(new_page, address):
    page = new_page(address)
    assert page.request.get("/capture/1").status == 200
    for path in ("/capture/1/state", "/capture/1/frames/0"):
        assert page.request.get(path, headers={"Authorization": "Bearer guess"}).status == 403
    for path in ("/capture/", "/capture/x", "/capture/1/media/a"):
        assert page.request.get(path).status == 404
    assert page.request.get("/capture/%2e%2e%2ffield/1").status == 400


def test_a_frame_is_stored_once_and_only_over_new_ground(slide, store):
    specimen_id = register(store, FIRST.name, "live-twice", "P")
    seen = entry(store, specimen_id).seen
    first, again, next_one = (jpeg(slide[:600, x : x + 800]) for x in (0, 40, 500))
    pairing = capture.Pairing(FIRST.name, "", seen)
    assert [pairing.add(store, one) for one in (first, first, again, next_one)] == [1, 0, 0, 1]
    assert not capture.Pairing(FIRST.name, "", seen).add(store, first)


FINDER = """
const video = Object.assign(document.createElement("canvas"), { width: 800, height: 600, videoWidth: 800, videoHeight: 600 });
let taken = 0;
const finder = new ViewFinder(video, () => taken++);
async function show([source, times]) {
  const picture = Object.assign(new Image(), { src: source });
  await picture.decode();
  video.getContext("2d").drawImage(picture, 0, 0);
  return [times.map((time) => finder.look(time)).at(-1), taken];
}"""  # noqa: E501


def test_the_page_takes_a_view_that_is_new_still_and_sharp(browser, slide):
    clock = count(0, 100)
    with closing(browser.new_page()) as page:
        page.add_script_tag(content=source("capture_views.js") + FINDER)

        def show(left, looks, blur=1, light=1):
            pixels = cv2.blur(slide[:600, left : left + 800] // light, (blur, blur))
            return page.evaluate("show", [data_url(jpeg(pixels)), list(islice(clock, looks))])

        assert show(0, 2) == ["moving", 0]
        assert show(3, 6) == ["taken", 1]
        assert show(0, 30) == ["taken", 1]
        assert [show(left, 1) for left in (200, 400, 600)] == [["moving", 1]] * 3
        assert show(800, 8, blur=11) == ["blurred", 1]
        assert show(800, 6) == ["taken", 2]
        assert show(1400, 8, light=20) == ["empty", 2]
        assert show(800, 8) == ["taken", 2]
