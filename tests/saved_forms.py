"""One picture, in each of the ways that people really save one."""

import io
import zipfile

import cv2
import numpy as np
import tifffile
from PIL import Image

from tests.support import encoded

JUNK = (
    "Thumbs.db",
    "desktop.ini",
    ".DS_Store",
    "._a.png",
    "__MACOSX/._a.png",
    "$RECYCLE.BIN/a.png",
)


def zipped(files, **options):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, **options) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def _turned(pixels, kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(np.ascontiguousarray(np.rot90(pixels)), kind, exif=exif.tobytes(), **options)


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


def lossless_forms(pixels):
    image, bgr = Image.fromarray(pixels), pixels[..., ::-1].astype(np.uint16)
    return {
        "clean.png": encoded(pixels),
        "lzw.tif": encoded(pixels, "TIFF", compression="tiff_lzw"),
        "frottis é 1.BMP": encoded(pixels, "BMP"),
        "turned.webp": _turned(pixels, "WEBP", lossless=True, method=0),
        "16 bits.png": cv2.imencode(".png", bgr * 257)[1].tobytes(),
        "12 bits.TIFF": cv2.imencode(".tiff", bgr << 4)[1].tobytes(),
        "alpha.png": encoded(image.convert("RGBA")),
        "cmyk.tif": encoded(image.convert("CMYK"), "TIFF"),
        "planar.tif": tiff(bgr.T[::-1].swapaxes(1, 2) * 257, photometric="rgb", planarconfig=2),
        "colours.ome.tif": tiff(np.moveaxis(pixels, 2, 0), ome=True, photometric="minisblack"),
        "portable.ppm": encoded(pixels, "PPM"),
        "targa.tga": encoded(pixels, "TGA"),
        "really a png.jpg": encoded(pixels),
        "no extension": encoded(pixels),
        "slide.zip": zipped({"a/b\\c.png": encoded(pixels)} | dict.fromkeys(JUNK, b"junk")),
    }


def lossy_forms(pixels):
    image = Image.fromarray(pixels)
    return {
        "turned.JPG": _turned(pixels, "JPEG", quality=92),
        "cmyk.jpg": encoded(image.convert("CMYK"), "JPEG", quality=92),
        "turned.heic": _turned(pixels, "HEIF", quality=80, enc_params={"preset": "ultrafast"}),
        "palette.png": encoded(image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3)),
    }
