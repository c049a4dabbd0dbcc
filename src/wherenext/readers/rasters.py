"""Rasters, read by window, with every gap as NaN."""

import logging
import threading
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from pyproj import CRS
from pyproj.exceptions import CRSError
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.readers.vectors import local_file

_say_once = lru_cache(logging.getLogger("wherenext").info)  # one file may be the area, a mask and a layer

# GDAL is told the driver, because some of those that it would pick by content fetch from the web.
_DRIVERS = {
    ".tif": "GTiff", ".tiff": "GTiff", ".vrt": "VRT", ".asc": "AAIGrid", ".img": "HFA", ".bil": "EHdr", ".flt": "EHdr",
    ".jp2": "JP2OpenJPEG", ".hgt": "SRTMHGT",
}  # fmt: skip
_UNTAGGED_GAPS = (-9999, -32768)
CACHE_BYTES = 256 * 2**20  # GDAL's own default grows with the machine's memory
_DEEPEST_VRT = 8


def is_raster(path: str | Path) -> bool:
    """Whether the name is that of a raster.

    >>> is_raster("DEM.TIF"), is_raster("lakes.shp")
    (True, False)
    """
    return Path(path).suffix.lower() in _DRIVERS


def settle_crs(name: str, stated: object, given: str | None, bounds: tuple[float, float, float, float]) -> str:
    """A file's CRS as WKT: the user's, or the file's own, or WGS 84 where only degrees make sense."""
    west, south, east, north = bounds
    in_degrees = west >= -181 and east <= 361 and south >= -91 and north <= 91
    if not (given or stated):
        if not in_degrees:
            raise WherenextError(f"{name} states no CRS. Add it after the path, as in {name},crs=EPSG:26912.")
        _say_once(f"{name} states no CRS and its coordinates fit degrees, so it is read as EPSG:4326.")
    try:
        crs = CRS.from_user_input(given or stated or "EPSG:4326")
    except CRSError:
        raise WherenextError(f"The CRS '{given or stated}' of {name} is not known. Give one like EPSG:26912.") from None
    if not (crs.is_geographic or crs.is_projected):
        raise WherenextError(f"The CRS of {name} ({crs.name}) is not tied to the Earth. Give one like crs=EPSG:26912.")
    if crs.is_geographic and not in_degrees:
        raise WherenextError(
            f"The CRS of {name} is in degrees, but its coordinates run from ({west:g}, {south:g}) to ({east:g}, "
            f"{north:g}). Check that longitude comes first, or add the right CRS, as in {name},crs=EPSG:26912."
        )
    return str(crs.to_2d().to_wkt())


def vrt_members(file: Path, depth: int = 0) -> list[Path]:
    """The files that a VRT draws on, all checked to be local. Empty for any other file."""
    if file.suffix.lower() != ".vrt":
        return []
    if depth > _DEEPEST_VRT:
        raise WherenextError(f"{file.name} nests VRTs more than {_DEEPEST_VRT} deep. Save it as a GeoTIFF.")
    try:
        elements = list(ElementTree.parse(file).iter())
    except ElementTree.ParseError as error:
        raise WherenextError(f"{file.name} cannot be read ({error}). Build it again with gdalbuildvrt.") from None
    members: dict[Path, None] = {}
    for element in elements:
        if element.tag.rpartition("}")[2].lower() not in ("sourcefilename", "sourcedataset"):
            continue
        name = element.text or ""
        relative = {key.lower(): value for key, value in element.attrib.items()}.get("relativetovrt") == "1"
        try:
            member = local_file(file.parent / name if relative and "://" not in name else name)
        except WherenextError as error:
            raise WherenextError(f"{file.name} draws on another file. {error}") from None
        if member not in members:
            members |= dict.fromkeys([member, *vrt_members(member, depth + 1)])
    return list(members)


def _open(file: Path) -> Any:
    if not is_raster(file):
        raise WherenextError(f"{file.name} is not a kind of raster that can be read. Use {listed(_DRIVERS, 10)}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            return rasterio.open(file, driver=_DRIVERS[file.suffix.lower()])
    except RasterioError as error:
        raise WherenextError(f"{file.name} cannot be read ({error}). Export it again as a GeoTIFF.") from None


class Raster:
    """A raster on disk. It may be shared by threads and sent to other processes."""

    def __init__(self, path: str | Path, crs: str | None = None, nodata: float | None = None) -> None:
        self.file = local_file(path)
        self.name = self.file.name
        for member in vrt_members(self.file):
            _open(member).close()
        self._handles = threading.local()
        dataset = self._dataset()
        if dataset.transform.is_identity:
            raise WherenextError(f"{self.name} is not placed on the Earth. Georeference it in your GIS.")
        self.transform = dataset.transform
        self.shape: tuple[int, int] = dataset.shape
        x, y = np.array([self.transform @ (col, row) for row in (0, self.shape[0]) for col in (0, self.shape[1])]).T
        self.crs = settle_crs(self.name, dataset.crs and dataset.crs.to_wkt(), crs, (min(x), min(y), max(x), max(y)))
        self.bands = tuple(band for band in dataset.indexes if dataset.colorinterp[band - 1] != ColorInterp.alpha)
        self.descriptions: tuple[str | None, ...] = dataset.descriptions
        self.unit: str = dataset.units[0] or ""
        self._nodata = nodata

    def read(self, window: Window, bands: tuple[int, ...] = (1,)) -> Floats:
        """Bands by rows by columns, with the file's scale and offset applied. The window must lie inside."""
        dataset = self._dataset()
        try:
            with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES):
                return np.stack([self._read_band(dataset, band, window) for band in bands])
        except RasterioError as error:
            raise WherenextError(
                f"{self.name} is damaged or cut short ({error.__cause__ or error}). Copy or export it again."
            ) from None

    def _read_band(self, dataset: Any, band: int, window: Window) -> Floats:
        stored = dataset.read(band, window=window)
        values = stored.astype(np.float64)
        gaps = ~(np.abs(values) < 1e30)  # the ends of the float range stand for gaps, tagged or not
        if MaskFlags.all_valid not in dataset.mask_flag_enums[band - 1]:
            gaps |= dataset.read_masks(band, window=window) == 0
        if self._nodata is not None:
            gaps |= (stored if stored.dtype.kind == "f" else values) == self._nodata
        elif dataset.nodatavals[band - 1] is None:
            gaps |= np.isin(values, _UNTAGGED_GAPS)
        values[gaps] = np.nan
        scale, offset = dataset.scales[band - 1], dataset.offsets[band - 1]
        return np.asarray(values if (scale, offset) == (1, 0) else values * scale + offset)

    def _dataset(self) -> Any:
        """One handle for each thread, kept open so that GDAL keeps the blocks that it has decoded."""
        if not hasattr(self._handles, "dataset"):
            self._handles.dataset = _open(self.file)
        return self._handles.dataset

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_handles": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_handles": threading.local()}
