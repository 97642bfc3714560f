"""A video of a sweep gives the count that photographs of its pauses would give."""

import json
import struct
import tracemalloc
import zipfile
from fractions import Fraction
from itertools import chain, repeat

import av
import cv2
import numpy as np
import pytest

from malaria_core import Field, ModelCount, Rejection, analyse, as_one_specimen, find_pictures
from malaria_core.files import PictureFile
from malaria_core.imaging.decode import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.formats import limits
from malaria_core.laboratory.specimens.fields import fields_of, rejections_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.learning.datasets.labelled import marked_fields
from malaria_core.learning.datasets.thick import thick_fields
from malaria_core.learning.simulation.camera import lit_mask
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.sweep import Hand, save_video, sweep, to_and_fro
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from malaria_core.unfolding import unfolded
from tests.support import malaria

SIZE = (640, 480)
STOPS = to_and_fro(3, 2, (500, 400))
QUICK = Hand(pause_seconds=0.4, move_seconds=0.2)
FAST = {"crf": "18", "preset": "ultrafast"}


@pytest.fixture(scope="module")
def slide():
    return simulate(Scene(1700, 900, 48, objects={"ring": 20, "other": 10}), seed=3).pixels


@pytest.fixture(scope="module")
def frames(slide):
    """Three pauses, at 10 frames a second."""
    return list(sweep(slide, STOPS[:3], SIZE, Hand(10, 0.5, 0.2, shake=0, hunting=0)))


def fields_in(path, **options):
    return list(as_one_specimen(analyse(find_pictures([path]), **options)))


def counts(fields):
    count = ModelCount()
    for field in fields:
        count.add(field.cells)
    summary = count.summary()
    return summary["thick"]["white_cells"] if summary["thick"] else summary["red_cells"]


def calls(fields, stops):
    """Places on the slide."""
    return [
        complex(cell.x + x, cell.y + y)
        for field, (x, y) in zip(fields, stops, strict=True)
        for cell in field.cells
        if cell.prediction.called and not cell.duplicate
    ]


def check_against_stills(folder, slide, stops, size, hand):
    """The stage also goes back to two earlier stops."""
    width, height = size
    lit = lit_mask(*size, eyepiece=hand.eyepiece)[..., None]
    photos = [jpeg(slide[y : y + height, x : x + width] * lit, 95) for x, y in stops]
    stills = list(as_one_specimen(analyse(PictureFile("still", photo) for photo in photos)))
    filmed = sweep(slide, [*stops, stops[-2], stops[0]], size, hand)
    fields = fields_in(save_video(folder / "sweep.mp4", filmed, hand.rate))

    assert [field.film for field in fields] == [still.film for still in stills]
    assert counts(fields) == pytest.approx(counts(stills), rel=0.05)
    wanted, called = calls(stills, stops), np.array(calls(fields, stops))
    assert len(wanted) >= 10
    reach = 0.7 * stills[0].appearance.diameter
    assert np.mean([abs(called - place).min() < reach for place in wanted]) >= 0.9
    return fields


@pytest.mark.parametrize("eyepiece", [False, True])
def test_a_sweep_of_a_simulated_thin_film_counts_like_its_stills(tmp_path, slide, eyepiece):
    stops = to_and_fro(4, 2, (330, 400)) if eyepiece else STOPS
    hand = Hand(pause_seconds=0.4, move_seconds=0.2, eyepiece=eyepiece)
    fields = check_against_stills(tmp_path, slide, stops, SIZE, hand)
    assert all(field.simulated for field in fields)


def test_a_sweep_of_a_simulated_thick_film_counts_like_its_stills(tmp_path):
    scene = ThickScene(1700, 900, 44, {"leukocyte": 45, "ring": 30, "other": 120})
    check_against_stills(tmp_path, simulate_thick(scene, 3).pixels, STOPS, SIZE, QUICK)


@pytest.mark.parametrize("source", ["iml", "rwanda"])
def test_a_sweep_of_real_fields_counts_like_its_stills(tmp_path, data, source):
    every = chain(marked_fields(data, "val"), thick_fields(data, "val"))
    photos = [decode(one.path.read_bytes()).pixels for one in every if one.source == source][:8]
    height, width = photos[0].shape[:2]
    slide = np.vstack([np.hstack(photos[:4]), np.hstack(photos[4:])])
    check_against_stills(tmp_path, slide, to_and_fro(4, 2, (width, height)), (width, height), QUICK)


def test_a_slow_sweep_without_a_pause_covers_its_ground_once(tmp_path, slide):
    steady = Hand(pause_seconds=0, move_seconds=3, exposure=0.1, shake=0)
    path = save_video(tmp_path / "a.mp4", sweep(slide, [(0, 0), (1060, 0)], SIZE, steady), 30)
    (strip,) = analyse([PictureFile("strip", jpeg(slide[:480], 95))])
    fields = fields_in(path)
    assert 3 <= len(fields) <= 6
    assert 0.75 * counts([strip]) < counts(fields) <= 1.02 * counts([strip])


def test_dust_on_the_lens_does_not_make_two_views_one(tmp_path):
    scene = ThickScene(640, 480, 40, {"leukocyte": 4, "other": 10}, stain=1, dust=25)
    views = (simulate_thick(scene, seed).pixels for seed in range(4))
    path = save_video(tmp_path / "a.mp4", (one for view in views for one in [view] * 4), 10)
    assert len(list(unfolded(find_pictures([path])))) == 4


FORMS = {
    "hevc-10-bit.mov": ("libx265", "yuv420p10le", FAST | {"x265-params": "log-level=none"}),
    "full-range.mp4": ("libx264", "yuvj420p", FAST),
    "motion-jpeg.avi": ("mjpeg", "yuvj422p", {"qmin": "2", "qmax": "2"}),
    "uncompressed.avi": ("rawvideo", "yuyv422", {"threads": "1"}),
    "vp9.webm": ("libvpx-vp9", "yuv420p", {"crf": "15", "deadline": "realtime", "cpu-used": "8"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_format_gives_the_colours_of_each_pause(tmp_path, frames, name):
    codec, pixel_format, options = FORMS[name]
    path = save_video(tmp_path / name, frames, 10, codec, pixel_format, **options)
    chosen = list(unfolded(find_pictures([path.rename(tmp_path / "no ending")])))
    assert len(chosen) == 3
    for file, frame in zip(chosen, frames[2::7], strict=True):
        assert cv2.absdiff(decode(file.read()).pixels, frame).mean() < 4


def as_a_phone_saves(path, timed_frames, turned=False, hdr=False):
    """With sound, the place where it was made, and a time for each frame."""
    with av.open(str(path), "w") as container:
        container.metadata["location"] = "+13.4549-016.5790/"
        track = container.add_stream("libx264", options=FAST, time_base=Fraction(1, 600))
        sound = container.add_stream("aac", 8000, layout="mono")
        track.height, track.width = timed_frames[0][1].shape[:2]
        track.pix_fmt = "yuv420p10le" if hdr else "yuv420p"
        # By ITU-T H.273: BT.709's matrix, and the HLG curve or BT.709's.
        track.codec_context.colorspace, track.codec_context.color_trc = 1, 18 if hdr else 1
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*sound.encode(silence), *sound.encode()])
        for second, pixels in timed_frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame = frame.reformat(format=track.pix_fmt, dst_colorspace="ITU709")
            frame.pts, frame.time_base = round(600 * second), Fraction(1, 600)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    if turned:  # the track's matrix then says that it is shown a quarter turn to the right
        level, sideways = (
            struct.pack(">9i", *np.multiply(turn, 2**16), 0, 0, 0, 2**30)
            for turn in ((1, 0, 0, 0, 1), (0, 1, 0, -1, 0))
        )
        before, name, after = path.read_bytes().partition(b"tkhd")
        path.write_bytes(before + name + after.replace(level, sideways, 1))
    return path


def test_a_turned_video_of_variable_rate_is_stored_upright_as_its_frames_alone(
    tmp_path, frames, store
):
    """Each pause is one frame, which is held."""
    seconds = [0, 0.5, 0.52, 1.25, 1.27, 2.0]
    shown = [frames[number] for number in (0, 5, 7, 12, 14, 12)]
    sideways = list(zip(seconds, map(np.rot90, shown), strict=True))
    path = as_a_phone_saves(tmp_path / "a.mov", sideways, turned=True)
    assert b"13.4549" in path.read_bytes()

    specimen_id = register(store, "first", "A1")
    fields = list(add_fields(store, "first", specimen_id, find_pictures([path])))
    assert [field.file for field in fields] == [
        f"{path} ({at} s)" for at in ("0.00", "0.52", "1.27")
    ]
    kept = [file.read_bytes() for file in (store.home / "pictures").glob("*/*")]
    assert len(kept) == 3
    assert not any(b"13.4549" in content for content in kept)
    first = decode(store.pictures.original(fields[0].digest)).pixels
    assert cv2.absdiff(first, frames[0]).mean() < 2.5


def test_a_video_in_high_dynamic_range_has_the_colours_of_a_photograph(tmp_path, frames):
    to_wide = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    light = 0.3 * (frames[0] / 255) ** 2.2 @ np.transpose(to_wide)
    high = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
    signal = np.rint(255 * np.where(light <= 1 / 12, np.sqrt(3 * light), high)).astype(np.uint8)
    path = as_a_phone_saves(tmp_path / "a.mov", [(0, signal), (1, signal)], hdr=True)

    def error(pixels):
        return abs(pixels * frames[0].mean() / pixels.mean() - frames[0]).mean()

    (file,) = unfolded(find_pictures([path]))
    assert error(decode(file.read()).pixels.astype(float)) < 3 < error(signal.astype(float))


@pytest.mark.parametrize("name", ["motion-jpeg.avi", "vp9.webm", "index-first.mp4"])
def test_a_cut_off_video_gives_what_it_has_and_says_so(tmp_path, frames, name):
    codec, pixel_format, options = FORMS.get(name, ("libx264", "yuv420p", FAST))
    path = tmp_path / name
    if name.endswith("mp4"):
        with (
            av.open(str(save_video(tmp_path / "whole.mp4", frames, 10))) as whole,
            av.open(str(path), "w", options={"movflags": "faststart"}) as copy,
        ):
            track = copy.add_stream_from_template(whole.streams.video[0])
            for packet in whole.demux():
                if packet.size:
                    packet.stream = track
                    copy.mux(packet)
    else:
        save_video(path, frames, 10, codec, pixel_format, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 11 // 20])
    *fields, last = fields_in(path)
    assert 1 <= len(fields) <= 2
    assert all(isinstance(field, Field) for field in fields)
    assert (last.file, "cut off" in last.reason) == (str(path), True)


def test_a_video_without_its_index_is_refused(tmp_path, frames):
    content = save_video(tmp_path / "a.mp4", frames, 10).read_bytes()
    (tmp_path / "a.mp4").write_bytes(content[: len(content) // 2])
    (result,) = fields_in(tmp_path / "a.mp4")
    assert "no frame of it can be read" in result.reason


@pytest.mark.parametrize(("fault", "cause"), [("dark", "too dark"), ("blurred", "out of focus")])
def test_a_video_with_no_usable_frame_says_why(tmp_path, frames, fault, cause):
    spoilt = (one // 12 if fault == "dark" else cv2.GaussianBlur(one, (0, 0), 5) for one in frames)
    path = save_video(tmp_path / "a.mp4", spoilt, 10)
    (result,) = fields_in(path)
    assert (type(result), result.file) == (Rejection, str(path))
    assert cause in result.reason


def test_a_video_past_a_limit_is_refused_before_a_frame_is_read(tmp_path, frames, monkeypatch):
    ends = [(0, frames[0]), (60 * limits.MAX_VIDEO_MINUTES + 5, frames[0])]
    (result,) = fields_in(as_a_phone_saves(tmp_path / "long.mp4", ends))
    assert "longer than 30 minutes" in result.reason
    monkeypatch.setattr(limits, "MAX_FRAME_PIXELS", 640 * 480 - 1)
    (result,) = fields_in(save_video(tmp_path / "large.mp4", frames[:2], 10))
    assert "frames have more than" in result.reason


def test_memory_does_not_grow_with_a_video_s_length(tmp_path, frames):
    def peak(times):
        small = [frame[::2, ::2].copy() for frame in frames]
        path = save_video(tmp_path / f"{times}.mp4", chain(*repeat(small, times)), 10, **FAST)
        tracemalloc.start()
        assert sum(1 for _ in unfolded(find_pictures([path]))) == 3
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short = peak(2)
    assert peak(12) < 1.2 * short


def test_the_command_reads_a_video_in_an_archive_and_names_what_it_left_out(
    tmp_path, frames, store
):
    dark = [frames[0][::-1] // 12] * 5
    video = save_video(tmp_path / "a.mp4", frames + dark, 10)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(video, "a.mp4")
    done = malaria("analyze", tmp_path / "a.zip", "--json", "--annotated", tmp_path / "drawn")
    printed = json.loads(done.stdout)
    assert (done.returncode, len(printed["fields"])) == (0, 3)
    assert ["too dark" in one["reason"] for one in printed["skipped"]] == [True]
    assert "1 of its parts were left out" in done.stderr
    assert len(list((tmp_path / "drawn").glob("001-a-outlined-*-s.jpg"))) == 3

    specimen_id = register(store, "first", "A1")
    stored = list(add_fields(store, "first", specimen_id, find_pictures([video])))
    assert counts(stored) == printed["summary"]["red_cells"]
    with store.read() as session:
        assert (len(fields_of(session, specimen_id)), rejections_of(session, specimen_id)) == (
            3,
            [],
        )
