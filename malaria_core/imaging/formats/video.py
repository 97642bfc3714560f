"""The pictures of a video. Its sound, and what it says of where it was made, are never read."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import IO

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from malaria_core.errors import PictureError
from malaria_core.imaging.formats import limits
from malaria_core.imaging.formats.containers import container_of
from malaria_core.imaging.parts import SIMULATED_MARK
from malaria_core.language import phrase
from malaria_core.system.parallel import WORKERS

_UNREADABLE = phrase(
    "The video is cut off or damaged, and no frame of it can be read. Copy it from the camera "
    "again."
)
_TOO_LONG = phrase(
    f"The video is longer than {limits.MAX_VIDEO_MINUTES} minutes. Film a shorter sweep."
)
_SHORT_BY_SECONDS = 0.5
_PQ, _HLG = 16, 18
"""The codes of the two HDR curves, in ITU-T H.273."""
_GLASS_LIGHT = 0.8
_GAMMA = 2.2
_WIDE_TO_STANDARD_GAMUT = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
"""From the primaries of ITU-R BT.2020 to those of BT.709, in linear light."""


class Video:
    """An open video. Raises PictureError if it has no pictures, or is past a limit."""

    def __init__(self, stream: IO[bytes]) -> None:
        # The format is named, since some of the library's others would open further files.
        kind = container_of(stream.read(32))
        stream.seek(0)
        try:
            self._container = av.open(stream, "r", kind, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise PictureError(_UNREADABLE) from error
        track = self._container.streams.best("video")
        if not isinstance(track, av.VideoStream) or track.codec_context is None:
            raise PictureError("The file holds no video that can be read. Save it as an MP4.")
        self._track = track
        self._track.thread_type = "AUTO"
        self._track.thread_count = WORKERS
        self._stated_seconds = _stated_seconds(self._container, self._track)
        if self._stated_seconds > 60 * limits.MAX_VIDEO_MINUTES:
            raise PictureError(_TOO_LONG)
        limits.require_frame_size(self._track.width, self._track.height)
        self._greys = VideoReformatter()
        self.simulated = SIMULATED_MARK.decode() in self._container.metadata.values()
        self.fault = ""
        """Once `frames` has ended: why a part of the video was not read, if one was not."""

    def close(self) -> None:
        """End the decoder's threads."""
        self._container.close()

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each whole frame, with its second from the start."""
        start = None
        second = step = 0.0
        for frame in self._decoded():
            limits.require_frame_size(frame.width, frame.height)
            if start is None:
                start = frame.time or 0.0
            elif frame.time is None or frame.time - start <= second:
                second += (step := 1 / float(self._track.guessed_rate or 30))
            else:
                step, second = frame.time - start - second, frame.time - start
            if second > 60 * limits.MAX_VIDEO_MINUTES:  # a live recording states no length
                self.fault = _TOO_LONG
                return
            yield second, frame
        if start is None:
            raise PictureError(_UNREADABLE)
        if second + step < self._stated_seconds - _SHORT_BY_SECONDS:
            self.fault = phrase(
                f"The video is cut off: only {second:.0f} of its {self._stated_seconds:.0f} "
                "seconds could be read. Copy it from the camera again."
            )

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """After damage, nothing is used until the next key frame: it would be smeared."""
        is_damaged = False
        for packet in self._packets():
            is_damaged = is_damaged and not packet.is_keyframe and packet.size > 0
            if is_damaged:
                continue
            try:
                frames = [] if packet.is_corrupt else self._track.decode(packet)
                is_damaged = packet.is_corrupt or any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                frames, is_damaged = [], True
            if is_damaged:
                self.fault = phrase(
                    "A part of the video is cut off or damaged, and was left out. Copy it from "
                    "the camera again."
                )
            yield from (frame for frame in frames if not frame.is_corrupt)

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from self._container.demux(self._track)
        except av.FFmpegError:
            broken = av.Packet(1)
            broken.is_corrupt = True
            yield broken

    def grey(self, frame: av.VideoFrame, shorter_side: int) -> np.ndarray:
        """As it is stored, and no larger than that. It is quick enough for every frame."""
        factor = min(1.0, shorter_side / min(frame.width, frame.height))
        width, height = round(frame.width * factor), round(frame.height * factor)
        small = self._greys.reformat(frame, width, height, "gray", interpolation="AREA")
        return small.to_ndarray()

    def upright_rgb(self, frame: av.VideoFrame) -> Callable[[], np.ndarray]:
        """What makes a photograph of a frame, in any thread and also once the video is closed."""
        shape = float(self._track.sample_aspect_ratio or 1)
        return partial(_upright_rgb, frame, shape, self._track.codec_context.color_trc)


def _upright_rgb(frame: av.VideoFrame, pixel_shape: float, transfer: int) -> np.ndarray:
    is_hdr = transfer in (_PQ, _HLG)
    pixels = frame.to_ndarray(
        width=round(frame.width * pixel_shape),
        format="rgb48le" if is_hdr else "rgb24",
        interpolation="BICUBIC",
    )
    if is_hdr:
        pixels = _in_standard_range(pixels, transfer)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _in_standard_range(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Phones film in HDR by default, which looks pale and grey when it is read as it stands."""
    light = cv2.transform(_light_of(transfer)[signal], _WIDE_TO_STANDARD_GAMUT)
    gain = _GLASS_LIGHT / max(float(np.quantile(light[::8, ::8].max(axis=2), 0.98)), 1e-3)
    return cv2.convertScaleAbs(
        cv2.pow(light.clip(min=0), 1 / _GAMMA), alpha=255 * gain ** (1 / _GAMMA)
    )


@cache
def _light_of(transfer: int) -> np.ndarray:
    """Linear light for each 16-bit value, by the two curves of ITU-R BT.2100."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == _HLG:
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, high).astype(np.float32)
    root = signal ** (1 / 78.84375)
    light = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.15930176)
    return light.astype(np.float32)


def _stated_seconds(container: av.container.InputContainer, track: av.VideoStream) -> float:
    """0 if the file does not say."""
    # The library shortens a cut-off AVI's duration to fit, but not its number of frames.
    if container.format.name == "avi" and track.time_base:
        return float(track.frames * track.time_base)
    if track.duration and track.time_base:
        return float(track.duration * track.time_base)
    return (container.duration or 0) / av.time_base
