"""COCO and xView labels: one JSON file for many pictures."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wherenext.core.errors import WherenextError
from wherenext.readers.pictures import picture_size
from wherenext.readers.scenes.folders import Files, read_labels
from wherenext.readers.scenes.scene import Labels, Scene, Tally, category_name

XVIEW_CLASSES = {
    11: "fixed-wing-aircraft", 12: "small-aircraft", 13: "cargo-plane", 15: "helicopter", 17: "passenger-vehicle",
    18: "small-car", 19: "bus", 20: "pickup-truck", 21: "utility-truck", 23: "truck", 24: "cargo-truck",
    25: "truck-w-box", 26: "truck-tractor", 27: "trailer", 28: "truck-w-flatbed", 29: "truck-w-liquid",
    32: "crane-truck", 33: "railway-vehicle", 34: "passenger-car", 35: "cargo-car", 36: "flat-car", 37: "tank-car",
    38: "locomotive", 40: "maritime-vessel", 41: "motorboat", 42: "sailboat", 44: "tugboat", 45: "barge",
    47: "fishing-vessel", 49: "ferry", 50: "yacht", 51: "container-ship", 52: "oil-tanker", 53: "engineering-vehicle",
    54: "tower-crane", 55: "container-crane", 56: "reach-stacker", 57: "straddle-carrier", 59: "mobile-crane",
    60: "dump-truck", 61: "haul-truck", 62: "scraper-tractor", 63: "front-loader-bulldozer", 64: "excavator",
    65: "cement-mixer", 66: "ground-grader", 71: "hut-tent", 72: "shed", 73: "building", 74: "aircraft-hangar",
    76: "damaged-building", 77: "facility", 79: "construction-site", 83: "vehicle-lot", 84: "helipad",
    86: "storage-tank", 89: "shipping-container-lot", 91: "shipping-container", 93: "pylon", 94: "tower",
}  # fmt: skip

_Row = tuple[str, str | None, Any, str]
"""A picture's name, an object's category, its corners, and where the file has it."""
_Catalogue = tuple[dict[str, tuple[float, float] | None], list[_Row]]


def read_catalogues(files: Files, tally: Tally) -> list[Scene]:
    by_name = defaultdict(list)
    for picture in files.pictures:
        by_name[picture.name.lower()].append(picture)
    gathered: dict[Path, Labels] = {}
    earlier: set[tuple[Path, str, str]] = set()
    for path, (names, rows) in _catalogues(files, tally).items():
        found: dict[str, Labels] = {}
        for name, size in names.items():
            same = by_name[name.replace("\\", "/").rpartition("/")[2].lower()]
            if len(same) > 1:
                same = [each for each in same if each.as_posix().endswith(f"/{name}")] or same
                same = [each for each in same if each.is_relative_to(path.parent)] or same
            if len(same) > 1:
                raise WherenextError(f"{path} labels {name}, which may be {same[0]} or {same[1]}. Rename one.")
            if same:
                found[name] = gathered.setdefault(same[0], Labels(same[0], size or picture_size(same[0]), tally))
            else:
                tally.note("picture", "labelled, but not found", name)
        for name, category, corners, where in rows:
            if name not in names:
                tally.note("label", "skipped, as the picture is not listed", where)
            elif name in found and category is None:
                tally.note("label", "skipped, as the class's number has no name", where)
            elif name in found and (found[name].image, category, str(corners)) in earlier:
                tally.note("label", "skipped, as another file has it", where)
            elif name in found and category is not None:
                found[name].add(category, corners, where)
        earlier |= {(found[name].image, str(kind), str(corners)) for name, kind, corners, _ in rows if name in found}
    for picture in files.pictures if gathered and not files.shared else ():
        if picture not in gathered:
            tally.note("picture", "left out, being in no annotation file", picture.name)
    return [gathered[picture].scene() for picture in sorted(gathered)]


def _catalogues(files: Files, tally: Tally) -> dict[Path, _Catalogue]:
    """A file that is no JSON at all, such as a log, is passed over if another holds labels."""
    found, faults = {}, {}
    for path in files.ending(".json", ".geojson"):
        try:
            found[path] = _catalogue(path)
        except WherenextError as error:
            if b'"images"' in (start := read_labels(path)) or b"bounds_imcoords" in start:
                raise
            faults[path] = error
    for path, fault in faults.items():
        if not any(names for names, _ in found.values()):
            raise fault
        tally.note("file", "passed over, as no labels can be read there", path.name)
    return found


def _catalogue(path: Path) -> _Catalogue:
    """The pictures that a file names, with their sizes where it gives them, and its objects."""
    try:
        content = json.loads(read_labels(path))
        if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
            if any("caption" in each for each in content["annotations"][:1]):
                return {}, []
            rows = list(_coco(content, path.name))
            in_shares = 0 < max((max(corners) for _, _, corners, _ in rows if corners), default=0) < 1.5
            return {str(each["file_name"]): (1, 1) if in_shares else _size(each) for each in content["images"]}, rows
        rows = list(_xview(content, path.name)) if isinstance(content, dict) else []
        return dict.fromkeys(row[0] for row in rows), rows
    except (ValueError, OverflowError, RecursionError, KeyError, TypeError, AttributeError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise WherenextError(f"{path} cannot be read as COCO or xView labels ({fault}). Export it again.") from None


def _size(picture: dict[str, Any]) -> tuple[float, float] | None:
    width, height = (float(picture.get(side) or 0) for side in ("width", "height"))
    return (width, height) if 1 <= width < math.inf and 1 <= height < math.inf else None


def _coco(content: dict[str, Any], file: str) -> Iterator[_Row]:
    pictures = {str(each["id"]): str(each["file_name"]) for each in content["images"]}
    categories = {str(each["id"]): category_name(each["name"]) for each in content["categories"]}
    for number, each in enumerate(content["annotations"], 1):
        try:
            left, top, width, height = map(float, each["bbox"][:4])
            corners = [left, top, left + width, top + height]
        except (KeyError, TypeError, ValueError, OverflowError):
            corners = []
        name, category = pictures.get(str(each.get("image_id")), ""), categories.get(str(each.get("category_id")))
        yield name, category, corners, f"{file} annotation {number}"


def _xview(content: dict[str, Any], file: str) -> Iterator[_Row]:
    for number, feature in enumerate(content.get("features", ()), 1):
        facts = feature.get("properties") or {}
        if "bounds_imcoords" in facts:
            kind = str(facts.get("type_id"))
            category = XVIEW_CLASSES.get(int(kind)) if kind.isdecimal() else None
            corners = str(facts["bounds_imcoords"]).strip("[]").split(",")
            yield str(facts["image_id"]), category, corners, f"{file} feature {number}"
