"""Pictures from files and arrays, as 8-bit RGB."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageOps

from wherenext.core.arrays import Pixels
from wherenext.core.errors import WherenextError
from wherenext.core.grid import Grid

PictureLike: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
MOST_PIXELS = 170_000_000
"""Of a picture that must be opened whole: more than any aerial camera's frame."""
MOST_TIFF_PIXELS = 10_000_000_000
"""A TIFF is shrunk as it is read."""
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")


def read_picture(source: PictureLike, longest: int) -> Pixels:
    """A picture the way up that a viewer shows it, shrunk if a side is longer than `longest`."""
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".tif", ".tiff"):
        source = _tiff(Path(source).expanduser(), longest)
    if isinstance(source, str | os.PathLike | bytes):
        with _opened(source) as image:
            image.draft("RGB", (longest, longest))
            source = ImageOps.exif_transpose(image)
    if isinstance(source, Image.Image) and not source.mode.startswith(("I", "F")) and all(source.size):
        picture = source.convert("RGB")
    else:
        picture = Image.fromarray(to_rgb(source))
    if max(picture.size) > longest:
        width, height = (max(round(side * longest / max(picture.size)), 1) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2.0)
    return np.asarray(picture)


def picture_size(path: Path) -> tuple[int, int]:
    """Width and height, from the file's header."""
    if path.suffix.lower() in (".tif", ".tiff"):
        with _raster(path) as raster:
            return raster.width, raster.height
    with _opened(path) as image:
        on_its_side = image.format == "JPEG" and image.getexif().get(0x0112, 1) > 4
        return (image.height, image.width) if on_its_side else image.size


def to_rgb(values: Any) -> Pixels:
    """Rows, columns and bands as 8-bit RGB. Floats up to 1 are shares of white; values past 255 are stretched."""
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unequal length
        array = np.array(None)
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or not array.size or array.dtype.kind not in "buif":
        raise WherenextError(
            f"A picture is an array of numbers by rows, columns and 3 colours, not one of shape {array.shape} and "
            f"type {array.dtype}."
        )
    array = array[..., :3] if array.shape[2] >= 3 else array[..., :1].repeat(3, axis=2)
    if array.dtype == np.uint8:
        return array
    known = array[np.isfinite(array)].astype(float)
    low, high = 0.0, 1.0 if array.dtype.kind in "bf" and known.max(initial=0) <= 1 else 255.0
    if known.max(initial=0) > 255 or known.min(initial=0) < 0:
        low, high = np.percentile(known, [1, 99])
    return np.asarray(np.nan_to_num((array - low) * 255 / ((high - low) or 1)).clip(0, 255).round().astype(np.uint8))


def resized(picture: Pixels, height: int, width: int) -> Pixels:
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BICUBIC))


def cut(picture: Pixels, grid: Grid, side: int) -> Pixels:
    """The cells' pictures, row by row. Each is cropped before it is scaled, so it holds nothing of its neighbours."""
    if picture.shape[0] < grid.rows or picture.shape[1] < grid.columns:
        raise WherenextError(f"A picture of {picture.shape[1]} by {picture.shape[0]} pixels is too small for {grid}.")
    tops, lefts = (np.linspace(0, picture.shape[at], grid[at] + 1).round().astype(int) for at in (0, 1))
    strips = np.split(picture, tops[1:-1])
    return np.stack([resized(cell, side, side) for strip in strips for cell in np.split(strip, lefts[1:-1], axis=1)])


def to_png(picture: Pixels) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


@contextmanager
def _opened(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    name = "The picture" if isinstance(source, bytes) else str(source)
    file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except FileNotFoundError:
        raise WherenextError(f"There is no picture {name}. Check its path.") from None
    except Image.DecompressionBombError:
        raise WherenextError(f"{name} has over {MOST_PIXELS:,} pixels. Save it smaller, or as a TIFF.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise WherenextError(f"{name} cannot be read as a picture. Save it as JPEG, PNG or TIFF.") from error


@contextmanager
def _raster(path: Path) -> Iterator[Any]:
    import rasterio

    if not path.is_file():
        raise WherenextError(f"There is no picture {path}. Check its path.")
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as raster:
            if raster.width * raster.height > MOST_TIFF_PIXELS:
                raise WherenextError(f"{path} has over {MOST_TIFF_PIXELS:,} pixels. Crop it, or save it coarser.")
            yield raster
    except rasterio.errors.RasterioError as error:
        raise WherenextError(f"{path} cannot be read as a picture. Save it as JPEG, PNG or TIFF.") from error


def _tiff(path: Path, longest: int) -> Pixels:
    with _raster(path) as raster:
        shrink = max(max(raster.shape) / longest, 1)
        return raster_rgb(raster, *(max(round(side / shrink), 1) for side in raster.shape))


def raster_rgb(raster: Any, height: int, width: int) -> Pixels:
    """An open raster's red, green and blue bands, or its first three. Where it has no data it is black."""
    from rasterio.enums import Resampling

    kinds = [kind.name for kind in raster.colorinterp]
    if kinds[0] == "palette":
        colours = raster.colormap(1)
        table = np.array([colours.get(code, (0, 0, 0))[:3] for code in range(max(colours) + 1)], np.uint8)
        return np.asarray(table[raster.read(1, out_shape=(height, width))])
    named = [kinds.index(colour) + 1 for colour in ("red", "green", "blue") if colour in kinds]
    bands = named if len(named) == 3 else [1, 2, 3] if raster.count - kinds.count("alpha") >= 3 else [1]
    values = raster.read(bands, out_shape=(len(bands), height, width), resampling=Resampling.average, masked=True)
    filled = values.filled(0) if values.dtype == np.uint8 else values.astype(np.float32).filled(np.nan)
    return to_rgb(np.moveaxis(filled, 0, -1))
