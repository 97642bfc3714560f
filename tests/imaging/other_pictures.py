"""Drawn pictures of what is no blood: portraits, scenes, and a program's window round a film."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

SKINS = np.array([(240, 200, 180), (95, 60, 45)])


def _as_photographed(canvas, rng):
    height, width = canvas.shape[:2]
    shade = cv2.resize(rng.uniform(0.85, 1.1, (5, 5)), (width, height), interpolation=2)
    soft = cv2.GaussianBlur(canvas, (0, 0), 1) * shade[..., None]
    return (soft + rng.normal(0, 2, soft.shape)).clip(0, 255).astype(np.uint8)


def portrait(seed):
    """A head and shoulders before a wall, which is black, white or coloured."""
    rng = np.random.default_rng(seed)
    wall = [(5, 5, 5), (230, 230, 225), rng.integers(60, 220, 3)][seed % 3]
    canvas = np.full((300, 256, 3), wall, np.uint8)
    skin = SKINS[0] + rng.random() * (SKINS[1] - SKINS[0])
    hair = rng.uniform(0.1, 1) * np.array([170, 130, 80])
    parts = [
        ((128, 310), (125, 90), rng.integers(0, 255, 3)),
        ((128, 205), (28, 40), 0.8 * skin),
        ((128, 105), (72, 80), hair),
        ((128, 130), (58, 72), skin),
        ((128, 145), (9, 14), 0.85 * skin),
        ((128, 174), (22, 6), skin * (0.85, 0.5, 0.55)),
    ]
    for x in (104, 152):
        parts += [
            ((x, 104), (15, 3), hair),
            ((x, 118), (12, 6), (235, 235, 230)),
            ((x, 118), (5, 5), (40, 30, 25)),
        ]
    for centre, radii, colour in parts:
        cv2.ellipse(canvas, centre, radii, 0, 0, 360, [int(level) for level in colour], -1)
    return _as_photographed(canvas, rng)


def scene(seed):
    """Things of every size that hide each other, as in a photograph of a room or a garden."""
    rng = np.random.default_rng(seed)
    canvas = np.full((240, 320, 3), 128, np.uint8)
    palette = rng.uniform(30, 230, (5, 1)) + rng.normal(0, 30, (5, 3))
    for size in sorted(4 / rng.uniform(0.03, 1, 300), reverse=True):
        colour = palette[rng.integers(5)] * rng.uniform(0.6, 1.2)
        radii = (int(size), int(size * rng.uniform(0.3, 1)))
        centre = rng.integers(0, (320, 240)).tolist()
        cv2.ellipse(canvas, centre, radii, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
    return _as_photographed(canvas, rng)


def screenshot(pixels, level=240, left=220, top=110):
    """The film at (left, top) in a window with a menu, round buttons, a panel and a status bar."""
    height, width = pixels.shape[:2]
    window = Image.new("RGB", (left + width, top + height + 28), (level,) * 3)
    draw, ink = ImageDraw.Draw(window), (255 - level,) * 3
    draw.rectangle((0, 0, window.width, 22), (40, 80, 160))
    draw.text((8, 26), "File   Edit   Capture   Measure   Help", ink, font_size=15)
    for number, x in enumerate(range(10, window.width - 60, 66)):
        colour = [(200, 120, 150), (120, 70, 160), (90, 160, 90)][number % 3]
        draw.ellipse((x, 50, x + 52, 102), colour)
    for y in range(top + 10, top + height - 30, 40):
        draw.text((10, y), "Exposure 12.5 ms, gain 1.0", ink, font_size=15)
        draw.line((10, y + 26, 190, y + 26), (120, 120, 200), 4)
    draw.text((8, top + height + 6), "Live   100x oil   30 fps", ink, font_size=15)
    window.paste(Image.fromarray(pixels), (left, top))
    return np.asarray(window)
