"""A compiled Keras network, fed in a few fixed shapes.

A GPU compiles a network again for each new shape, and is idle on small batches. So the pictures
of fields that arrive together share a batch, and a picture of any size is cut into equal tiles.
"""

import threading
from concurrent.futures import Future
from itertools import product
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

BATCH_PIXELS = (2**17, 2**19, 2**21)
"""The sizes of a batch. Of 64 px crops they hold 32, 128 and 512."""
TILE = 192
MARGIN = 48
"""How far a network that maps pictures may look from a pixel. Tiles overlap by twice this."""


class _Request(NamedTuple):
    pictures: np.ndarray
    outputs: Future[np.ndarray]


class _Span(NamedTuple):
    """Where a tile lies along one axis of a picture."""

    covered: slice
    trusted: slice
    """The part of the picture for which this tile sees all that the network looks at."""

    @property
    def trusted_in_tile(self) -> slice:
        return slice(
            self.trusted.start - self.covered.start, self.trusted.stop - self.covered.start
        )


def _spans(length: int) -> list[_Span]:
    """The first and last tiles end where the picture does, so its edges are seen as they are."""
    last = length - TILE
    return [
        _Span(
            slice(start, start + TILE),
            slice(
                start + MARGIN if start else 0, length if start == last else start + TILE - MARGIN
            ),
        )
        for start in (*range(0, last, TILE - 2 * MARGIN), last)
    ]


class BatchedNetwork:
    """Gives what the network gives for the whole input, and compiles at most three shapes."""

    def __init__(self, model: Any) -> None:
        model.compile(jit_compile="auto")  # XLA on a GPU; on a CPU, a plain graph is faster
        self._model = model
        self._waiting: SimpleQueue[_Request] = SimpleQueue()
        self._device = threading.Lock()

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        if self._model.input_shape[1] is not None:
            return self._batched(pictures)
        if min(pictures.shape[1:3]) >= TILE:
            return np.array([self._tiled(picture) for picture in pictures])
        return self._uncompiled(pictures)

    def _uncompiled(self, pictures: np.ndarray) -> np.ndarray:
        """For what is smaller than a tile, since padding would change the map at its edge."""
        import keras

        with self._device:
            outputs = self._model(pictures.astype(np.float32), training=False)
            return keras.ops.convert_to_numpy(outputs)

    def _tiled(self, picture: np.ndarray) -> np.ndarray:
        places = list(product(*map(_spans, picture.shape[:2])))
        tiles = self._batched(np.array([picture[y.covered, x.covered] for y, x in places]))
        whole = np.empty((*picture.shape[:2], tiles.shape[-1]), np.float32)
        for tile, (y, x) in zip(tiles, places, strict=True):
            whole[y.trusted, x.trusted] = tile[y.trusted_in_tile, x.trusted_in_tile]
        return whole

    def _batched(self, pictures: np.ndarray) -> np.ndarray:
        """The thread that gets the device also serves the threads that wait for it."""
        request = _Request(pictures, Future())
        self._waiting.put(request)
        with self._device:
            if not request.outputs.done():
                self._serve([self._waiting.get() for _ in range(self._waiting.qsize())])
        return request.outputs.result()

    def _serve(self, requests: list[_Request]) -> None:
        try:
            outputs = self._in_fixed_shapes(np.concatenate([one.pictures for one in requests]))
        except BaseException as error:  # or the other threads would wait for ever
            for request in requests:
                request.outputs.set_exception(error)
            return
        ends = np.cumsum([len(request.pictures) for request in requests])
        for request, own in zip(requests, np.split(outputs, ends[:-1]), strict=True):
            request.outputs.set_result(own)

    def _in_fixed_shapes(self, pictures: np.ndarray) -> np.ndarray:
        _, height, width, _ = pictures.shape
        sizes = [max(1, pixels // (height * width)) for pixels in BATCH_PIXELS]
        outputs = []
        for start in range(0, len(pictures), sizes[-1]):
            part = pictures[start : start + sizes[-1]]
            size = next(size for size in sizes if size >= len(part))
            batch = np.zeros((size, *part.shape[1:]), np.float32)
            batch[: len(part)] = part
            outputs.append(self._model.predict_on_batch(batch)[: len(part)])
        return np.concatenate(outputs)
