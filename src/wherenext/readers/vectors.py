"""Points, lines and polygons from local GIS files."""

import json
import warnings
import zipfile
from pathlib import Path

import geopandas as gpd
import pyogrio
import pyogrio.errors
from pyproj.exceptions import CRSError
from shapely.errors import ShapelyError

from wherenext.core.errors import WherenextError, listed

# GDAL picks a driver by a file's content, and some drivers fetch what the content names. So a file reaches GDAL only
# if it begins as its suffix promises.
_OPENINGS = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a", ".fgb": b"fgb"}
_XML_ROOTS = {".kml": b"<kml", ".gpx": b"<gpx"}
_GEOJSON = (".geojson", ".json")
_SUFFIXES = (*_OPENINGS, *_XML_ROOTS, *_GEOJSON, ".zip", ".gdb")


def is_vector(path: str | Path) -> bool:
    """Whether the name is that of a GIS file of points, lines or polygons.

    >>> is_vector("Lakes.SHP"), is_vector("lakes.csv")
    (True, False)
    """
    return Path(path).suffix.lower() in _SUFFIXES


def local_file(path: str | Path) -> Path:
    """The absolute path of a file on this machine. GDAL would take a web address too, so none gets past here."""
    if "://" in str(path) or str(path).replace("\\", "/").startswith("/vsi"):
        raise WherenextError(f"{path} is not a file on this machine. Download it, and give the path of the copy.")
    file = Path(path).expanduser()
    if not file.exists():
        raise WherenextError(f"There is no file {path}. Check its name and folder.")
    return file.absolute()


def read_vector(path: str | Path, layer: str | None = None) -> gpd.GeoDataFrame:
    """The features of a file, in its own CRS (None if it states none). `layer` chooses among several."""
    file = local_file(path)
    if not is_vector(file):
        raise WherenextError(f"{file.name} is not a kind of GIS file that can be read. Use {listed(_SUFFIXES, 10)}.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pyogrio")  # notes on measured geometries and the like
            features = _read_geojson(file) if file.suffix.lower() in _GEOJSON else _read_by_gdal(file, layer)
    except (
        pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, zipfile.BadZipFile, CRSError, ShapelyError,
        OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError,
    ) as error:  # fmt: skip
        parts = " A Shapefile needs its .shx, .dbf and .prj files beside it." if file.suffix.lower() == ".shp" else ""
        raise WherenextError(f"{file.name} cannot be read ({error}). Export it again from your GIS.{parts}") from error
    if features.empty:
        raise WherenextError(f"{file.name} holds no features. Export it again with some selected.")
    return features


def _read_geojson(file: Path) -> gpd.GeoDataFrame:
    """Read here because GDAL follows a `crs` member that links to a web address."""
    content = json.loads(file.read_bytes())
    crs = ((content.get("crs") or {}).get("properties") or {"name": "EPSG:4326"}).get("name")
    if content["type"] == "FeatureCollection":
        features = content["features"]
    else:
        features = [content if content["type"] == "Feature" else {"geometry": content}]
    rows = [{"geometry": feature.get("geometry"), "properties": _properties(feature)} for feature in features]
    return gpd.GeoDataFrame.from_features(rows, crs=crs) if rows else gpd.GeoDataFrame()


def _properties(feature: dict[str, object]) -> dict[str, object]:
    properties = feature.get("properties")
    own_id = {"id": feature["id"]} if "id" in feature else {}
    return own_id | (properties if isinstance(properties, dict) else {})


def _read_by_gdal(file: Path, layer: str | None) -> gpd.GeoDataFrame:
    if file.suffix.lower() == ".zip":
        return pyogrio.read_dataframe(_zipped_shapefile(file, layer))
    if file.is_file():
        with file.open("rb") as stream:
            _check_opening(file.name, stream.read(1024))
    names = [str(name) for name, geometry in pyogrio.list_layers(file) if geometry is not None]
    if layer is None and set(names) == {"picks", "routes"}:  # a field sheet of our own
        names = ["picks"]
    if len(names) > 1:
        names = [name for name in names if pyogrio.read_info(file, name, force_feature_count=True)["features"]]
    return pyogrio.read_dataframe(file, layer=_choose(file, names, layer))


def _zipped_shapefile(file: Path, layer: str | None) -> str:
    with zipfile.ZipFile(file) as archive:
        members = [name for name in archive.namelist() if name.lower().endswith(".shp") and "__MACOSX" not in name]
        by_stem = {Path(name).stem: name for name in members}
        member = by_stem[_choose(file, list(by_stem), layer)]
        with archive.open(member) as stream:
            _check_opening(member, stream.read(1024))
    return f"/vsizip/{file.as_posix()}/{member}"


def _check_opening(name: str, head: bytes) -> None:
    suffix = Path(name).suffix.lower()
    if suffix in _XML_ROOTS:
        right = _XML_ROOTS[suffix] in head and b"<OGR" not in head
    else:
        right = head.startswith(_OPENINGS.get(suffix, b"\x00 a geodatabase is a folder"))
    if not right:
        raise ValueError(f"it is not a {suffix} file inside")


def _choose(file: Path, names: list[str], layer: str | None) -> str:
    if not names:
        raise WherenextError(f"{file.name} holds no points, lines or polygons. Export it again from your GIS.")
    matches = names if layer is None else [name for name in names if name.casefold() == layer.casefold()]
    if len(matches) == 1:
        return matches[0]
    problem = "holds several layers" if layer is None else f"has no layer '{layer}'"
    raise WherenextError(
        f"{file.name} {problem}: it has {listed(names)}. Name one (--sheet for sites, sheet=NAME in a layer's "
        "options), or export that layer alone."
    )
