"""Sites and routes saved for a GPS or a GIS, in WGS 84."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import pandas as pd

from wherenext.core.errors import WherenextError
from wherenext.core.frames import records
from wherenext.loop.handouts import Position, Route
from wherenext.report.files import writing
from wherenext.report.tables import for_xml

PLACE_SUFFIXES = (".geojson", ".gpkg", ".gpx", ".kml")
Row = Mapping[str, Any]


def write_places(table: pd.DataFrame, routes: Sequence[Route], path: str | Path, title: str) -> None:
    """One point for each row, named by its `site_id`. GeoJSON has the points alone, as it holds one layer."""
    with writing(path, PLACE_SUFFIXES) as partial:
        if partial.suffix in (".gpx", ".kml"):
            root = (_gpx if partial.suffix == ".gpx" else _kml)(table, routes, title)
            indent(root)
            ElementTree(root).write(partial, "utf-8", xml_declaration=True)
        else:
            _write_layers(table, routes if partial.suffix == ".gpkg" else (), partial, title)


def _write_layers(table: pd.DataFrame, routes: Sequence[Route], path: Path, title: str) -> None:
    import geopandas as gpd
    import pyogrio
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError

    # A GeoPackage's own columns would clash with a concept of the same name.
    own = {"FID": "wherenext_fid", "GEOMETRY_NAME": "wherenext_point"} if {"fid", "geom"} & set(table) else {}
    # GDAL writes version 1.4 by default, which draws a warning in all but the latest QGIS.
    options = {"dataset_options": {"VERSION": "1.2"}, "layer_options": own} if path.suffix == ".gpkg" else {}
    points = gpd.GeoDataFrame(table, geometry=shapely.points(table[["lon", "lat"]].to_numpy(float)), crs=4326)
    drawn = [route for route in routes if len(route.line) > 1]
    try:
        pyogrio.write_dataframe(points, path, title, geometry_type="Point", **options)
        if drawn:
            facts = pd.DataFrame(
                [(each.name, each.length, each.unit) for each in drawn], None, ["name", "length", "unit"]
            )
            lines = gpd.GeoDataFrame(facts, geometry=[shapely.LineString(each.line) for each in drawn], crs=4326)
            pyogrio.write_dataframe(lines, path, "routes")
    except (DataLayerError, DataSourceError) as error:
        raise WherenextError(
            f"The {path.suffix} file cannot be written ({error}). Try .csv, or another folder."
        ) from error


def _rows(table: pd.DataFrame) -> Iterator[Row]:
    """Each row's cells that hold something."""
    for row in records(table):
        yield {name: value for name, value in row.items() if value not in (None, "")}


def _summary(row: Row) -> list[str]:
    """What someone standing at the site needs to read."""
    phrases = {
        "sample_id": "Sample {}", "backup_for": "Backup for {}", "trip": "Trip {}", "stop": "Stop {}",
        "outcome": "Outcome: {}", "result": "Result: {}", "probability": "Chance of a find: {:.0%}", "reason": "{}",
    }  # fmt: skip
    return [phrase.format(row[name]) for name, phrase in phrases.items() if name in row]


def _child(parent: Element, tag: str, text: object = None, **attributes: str) -> Element:
    child = SubElement(parent, tag, {name: for_xml(value) for name, value in attributes.items()})
    child.text = None if text is None else for_xml(str(text))
    return child


def _gpx(table: pd.DataFrame, routes: Sequence[Route], title: str) -> Element:
    def point(parent: Element, tag: str, position: Position, name: str) -> Element:
        made = _child(parent, tag, lat=f"{position[1]:.8f}", lon=f"{position[0]:.8f}")
        _child(made, "name", name)
        return made

    root = Element("gpx", version="1.1", creator="wherenext", xmlns="http://www.topografix.com/GPX/1/1")
    _child(_child(root, "metadata"), "name", title)
    for row in _rows(table):
        waypoint = point(root, "wpt", (row["lon"], row["lat"]), row["site_id"])
        _child(waypoint, "cmt", row.get("sample_id", ""))
        _child(waypoint, "desc", ". ".join(_summary(row)))
        _child(waypoint, "sym", "Flag, Blue" if "backup_for" in row else "Flag, Red")
    for route in routes:
        made, ends = _child(root, "rte"), ["Base"] * (route.base is not None)
        _child(made, "name", route.name)
        for position, name in zip(route.line, [*ends, *route.site_ids, *ends[: route.returns]], strict=True):
            point(made, "rtept", position, name)
    return root


def _kml(table: pd.DataFrame, routes: Sequence[Route], title: str) -> Element:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document")
    # A balloon is a web page, and the usual one would take a site's name for markup. This shows only escaped text.
    for name, colour in (("site", "ff005ed5"), ("backup", "ffb27200")):
        style = _child(document, "Style", id=name)
        _child(_child(style, "IconStyle"), "color", colour)
        _child(_child(style, "BalloonStyle"), "text", "$[description]")
    folder = _child(document, "Folder")
    _child(folder, "name", title)
    for row in _rows(table):
        mark = _child(folder, "Placemark")
        _child(mark, "name", row["site_id"])
        _child(mark, "description", "<br>".join(map(escape, [row["site_id"], *_summary(row)])))
        _child(mark, "styleUrl", "#backup" if "backup_for" in row else "#site")
        facts = _child(mark, "ExtendedData")
        for name, value in row.items():
            _child(_child(facts, "Data", name=name), "value", value)
        _child(_child(mark, "Point"), "coordinates", f"{row['lon']:.8f},{row['lat']:.8f}")
    if drawn := [route for route in routes if len(route.line) > 1]:
        folder = _child(document, "Folder")
        _child(folder, "name", "routes")
        for route in drawn:
            mark = _child(folder, "Placemark")
            _child(mark, "name", route.name)
            line = _child(mark, "LineString")
            _child(line, "tessellate", 1)
            _child(line, "coordinates", " ".join(f"{lon:.8f},{lat:.8f}" for lon, lat in route.line))
    return root
