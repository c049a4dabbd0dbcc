"""Tables of places, and where on the Earth each row is."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.ground import to_xyz
from wherenext.core.names import words
from wherenext.readers.formats.files import check_parquet
from wherenext.readers.tables import Source, Table, read_table, read_tables

if TYPE_CHECKING:
    from pyproj import CRS

_DEGREES = ({"lon", "long", "lng", "longitude", "longdd", "londd"}, {"lat", "latitude", "latdd"})
_GRID = ({"x", "easting", "eastings", "east", "utmx", "utme", "xcoord"},
         {"y", "northing", "northings", "north", "utmy", "utmn", "ycoord"})  # fmt: skip
_BESIDE_AN_AXIS = re.compile(
    r"dd\d*|dec|decimal|deg|degrees?|wgs\d*|nad\d*|\d+|measure|site|station|sample|well|location|activity|gps|point|"
    r"coord|coordinates?|utm|m|ft|n|e|dms|standardized|va|gm"
)
_SEXAGESIMAL = re.compile(
    r"([NSEW-]?)\s*(\d+(?:[.,]\d+)?)\s*[°ºD:]?\s*(?:(\d+(?:[.,]\d+)?)\s*['′’:]?\s*(?:(\d+(?:[.,]\d+)?)\s*[\"″”']*)?)?\s*([NSEW]?)"
)
_VECTORS = (".gpkg", ".shp", ".fgb", ".kml", ".gpx", ".geojson", ".json", ".gdb")


def read_places(source: Source, crs: str | None = None, sheet: str | None = None) -> Table:
    """Any table, GIS file or (Geo)DataFrame. Among several sheets, the one with coordinates is meant."""
    features = _features(Path(source).expanduser(), sheet) if isinstance(source, str | Path) else None
    if features is None:
        return read_table(source, sheet, wanted=lambda table: bool(coordinate_columns(table, crs)))
    table = read_table(features)
    table.name = Path(str(source)).name
    return table


def read_place_tables(source: Source) -> list[Table]:
    """Every table in a file that `read_places` takes."""
    features = _features(Path(source).expanduser(), None) if isinstance(source, str | Path) else None
    return read_tables(source) if features is None else [replace(read_table(features), name=Path(str(source)).name)]


def _features(path: Path, sheet: str | None) -> pd.DataFrame | None:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".geoparquet") and path.is_file():
        import pyarrow.parquet

        try:
            spatial = b"geo" in (pyarrow.parquet.read_schema(path).metadata or {})
        except (ValueError, OSError):
            return None  # The table reader says what is wrong with it.
        if spatial:
            import geopandas

            check_parquet(path.name, path)
            return geopandas.read_parquet(path)
    if suffix == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            suffix = ".shp" if any(name.lower().endswith(".shp") for name in archive.namelist()) else suffix
    if suffix not in _VECTORS:
        return None
    from wherenext.readers.vectors import read_vector

    return read_vector(path, sheet)


def coordinate_columns(table: Table, crs: str | None = None) -> list[str]:
    """All the columns that give a position. The first is the geometry in use, or the first two are the axes in use."""
    geometry = [name for name, dtype in table.frame.dtypes.items() if dtype.name == "geometry"]
    degrees, grid = _axes(table, _DEGREES), _axes(table, _GRID)
    pairs = grid + degrees if grid and crs and parse_crs(crs).is_projected else degrees + grid
    text = table.column("wkt", "geometry", "geom", "the_geom")
    return geometry + pairs + ([text] if text and text not in geometry else [])


def _axes(table: Table, names: tuple[set[str], set[str]]) -> list[str]:
    def matching(axis: set[str]) -> list[str]:
        others = {column: [word for word in words(column) if word not in axis] for column in table.frame.columns}
        found = [
            column for column, rest in others.items()
            if len(rest) < len(words(column)) and all(_BESIDE_AN_AXIS.fullmatch(word) for word in rest)
        ]  # fmt: skip
        return sorted(found, key=lambda column: len(others[column]))

    return [column for pair in zip(*map(matching, names), strict=False) for column in pair]


def parse_crs(crs: object) -> "CRS":
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS.from_user_input(crs)
    except CRSError as error:
        raise WherenextError(f"'{crs}' is not a known coordinate system. Give a code such as EPSG:32617.") from error


def positions(table: Table, crs: str | None = None, required: bool = True) -> tuple[Floats, Floats] | None:
    """Each row's WGS 84 longitude and latitude. `crs` applies where the table does not state its own.

    Unless positions are `required`, a row without one gets NaN, and a table without any gives None.
    """
    columns = coordinate_columns(table, crs)
    if not columns:
        if not required:
            return None
        raise WherenextError(
            f"{table.name} has no coordinates. It needs columns named lon and lat, or x and y with --crs. "
            f"Its columns with values: {listed(table.frame.columns, 12)}."
        )
    x, y, system = _read(table, columns, crs)
    missing = np.isnan(x) | np.isnan(y) | ((x == 0) & (y == 0) & _far_from_origin(x, y))
    if required and missing.any():
        raise WherenextError(f"{table.name}, {table.rows(missing)}: no position. Fill it in, or delete the row.")
    x, y = np.where(missing, np.nan, x), np.where(missing, np.nan, y)
    if system is None or system.is_geographic:
        _check_degrees(table, x, y, vouched=system is not None)
    if system is not None and not system.equals("EPSG:4326", ignore_axis_order=True):
        x, y = _to_degrees(table, x, y, system)
    return np.where(x > 180, x - 360, x), y


def _far_from_origin(x: Floats, y: Floats) -> bool:
    """Whether 0, 0 must be a stand-in for a missing position."""
    reach = np.hypot(x, y)
    return bool(reach[reach > 0].min(initial=np.inf) > 1)


def _read(table: Table, columns: list[str], crs: str | None) -> tuple[Floats, Floats, "CRS | None"]:
    given = parse_crs(crs) if crs else None
    first = table.frame[columns[0]]
    if first.dtype.name == "geometry" or len(columns) == 1:
        import shapely

        shapes = np.asarray(first) if first.dtype.name == "geometry" else _from_wkt(table, columns[0])
        points = shapely.point_on_surface(np.where(shapely.is_empty(shapes), np.array(None), shapes))
        stated = getattr(first.array, "crs", None)
        if stated is not None and given is None and stated.equals("EPSG:4326", ignore_axis_order=True):
            stated = None  # Programs stamp this on whatever they are given, so it vouches for nothing.
        elif stated is not None:
            given = stated
        return shapely.get_x(points), shapely.get_y(points), given
    x, y = (_numbers(table, column) for column in columns[:2])
    if columns[0] in _axes(table, _DEGREES):
        return x, y, None if given is not None and given.is_projected and not (np.abs(y) > 360).any() else given
    if given is None:
        raise WherenextError(
            f"{table.name} gives positions as {columns[0]} and {columns[1]}, but not their coordinate system. Name it "
            "with --crs (crs= in Python): EPSG:4326 for longitude and latitude, or a code such as EPSG:32617."
        )
    return x, y, given


def _from_wkt(table: Table, column: str) -> Floats:
    import shapely

    return np.asarray(shapely.from_wkt(table.text(column).to_numpy(object), on_invalid="ignore"))


def _numbers(table: Table, column: str) -> Floats:
    numbers = table.numbers(column).copy()
    unread = np.isnan(numbers)
    if unread.any():
        unread &= ~table.blank(column)
        numbers[unread] = [_from_sexagesimal(cell) for cell in table.text(column)[unread]]
        unread &= np.isnan(numbers)
    if unread.any():
        raise WherenextError(
            f"{table.name}, {table.rows(unread)}: {column} is '{table.text(column)[unread].iloc[0]}', which is not a "
            "coordinate. Write it as a number, such as -83.39."
        )
    return numbers


def _from_sexagesimal(cell: str) -> float:
    """Degrees from degrees, minutes and seconds, or NaN.

    >>> _from_sexagesimal("83°22'30\\" W"), _from_sexagesimal("44.5 N")
    (-83.375, 44.5)
    """
    parts = _SEXAGESIMAL.fullmatch(cell.upper()) if len(cell) < 32 else None
    if parts is None:
        return np.nan
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts.groups()[1:4])
    if max(minutes, seconds) >= 60:
        return np.nan
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if {parts[1], parts[5]} & set("SW-") else 1)


def _check_degrees(table: Table, lon: Floats, lat: Floats, vouched: bool) -> None:
    def refuse(rows: Bools, problem: str) -> None:
        if rows.any():
            first = int(np.argmax(rows))
            raise WherenextError(
                f"{table.name}, {table.rows(rows)}: longitude {lon[first]:.10g}, latitude {lat[first]:.10g} {problem}"
            )

    swap = "Longitude and latitude look swapped: exchange them."
    refuse((np.abs(lat) > 90) & (np.abs(lat) <= 180) & (np.abs(lon) <= 90), f"is impossible. {swap}")
    refuse(
        (np.abs(lat) > 90) | (lon < -180) | (lon > 360),
        "is impossible. Correct it, or if these are not degrees, name their coordinate system with --crs.",
    )
    if vouched:
        return
    otherwise = "If the position is right, confirm it with --crs EPSG:4326."
    refuse(((lat < -62) | (lat > 84)) & (lon > -56) & (lon < 62), f"is near a pole. {swap} {otherwise}")
    refuse(_strays(lon, lat, lat, lon), f"is far from the other rows. {swap} {otherwise}")
    signless = _strays(lon, lat, -lon, lat) | _strays(lon, lat, lon, -lat)
    refuse(signless, f"is far from the other rows. A minus sign looks wrong: correct it. {otherwise}")


def _strays(lon: Floats, lat: Floats, mended_lon: Floats, mended_lat: Floats) -> Bools:
    """The rows that lie far from the rest, but would lie among them if mended."""
    known = np.flatnonzero(~np.isnan(lon))
    strays = np.zeros(len(lon), bool)
    if len(known) < 4:
        return strays
    xyz = to_xyz(lon[known], lat[known])
    centre = np.median(xyz[:: 1 + len(xyz) // 5000], axis=0)
    reach = np.linalg.norm(xyz - centre, axis=1)
    usual = np.quantile(reach, 0.7, method="lower")
    far = known[reach > max(4 * usual, 300_000)]
    strays[far] = np.linalg.norm(to_xyz(mended_lon[far], mended_lat[far]) - centre, axis=1) <= max(3 * usual, 50_000)
    return strays


def _to_degrees(table: Table, x: Floats, y: Floats, system: "CRS") -> tuple[Floats, Floats]:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transform = Transformer.from_crs(system, "EPSG:4326", always_xy=True).transform
    except ProjError as error:
        raise WherenextError(f"{table.name}: {system.name} is not tied to the Earth. Use another --crs.") from error

    def outside(lon: Floats, lat: Floats) -> Bools:
        west, south, east, north = system.area_of_use.bounds if system.area_of_use else (-180, -90, 180, 90)
        margin = 15  # degrees; a zone is often used some way past its edge
        with np.errstate(invalid="ignore"):
            across = (lon - west + margin) % 360 <= (east - west if east > west else east - west + 360) + 2 * margin
        return ~(across & (lat >= south - margin) & (lat <= north + margin)) & ~np.isnan(x)

    lon, lat = (np.asarray(axis, float) for axis in transform(x, y))
    wrong = outside(lon, lat)
    if wrong.any():
        swapped = not outside(*(np.asarray(axis, float) for axis in transform(y, x)))[wrong].any()
        remedy = "x and y look swapped: exchange them." if swapped else "Check the coordinates and --crs."
        raise WherenextError(f"{table.name}, {table.rows(wrong)}: outside the region of {system.name}. {remedy}")
    if system.is_projected and np.nanmax(np.abs([x, y]), initial=0) <= 180 and np.nanmin(np.abs(x), initial=180) > 1:
        raise WherenextError(
            f"{table.name}: the coordinates look like degrees, but {system.name} is in "
            f"{system.axis_info[0].unit_name}s. Name the columns lon and lat, or use --crs EPSG:4326."
        )
    return lon, lat
