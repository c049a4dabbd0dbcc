"""Layers, masks and areas as the user names them: a path and some options. Nothing here opens a file."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from wherenext.core.errors import WherenextError, listed
from wherenext.core.names import folded

Kind = Literal["sources", "values", "classes", "flow"]
_METRES_IN = {"": 1.0, "m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
_OPTIONS = {
    "sources": ("by", "radius", "nearer", "reach", "sheet"),
    "values": ("by", "bands", "radius", "higher", "slope", "height_unit", "nodata", "sheet"),
    "classes": ("by", "radius", "names", "nodata", "sheet"),
    "flow": ("codes", "snap", "nodata"),
}


def metres(length: object) -> object:
    """A length with its unit, in metres. What is not text passes through.

    >>> metres("1.5 km"), metres("300")
    (1500.0, 300.0)
    """
    if not isinstance(length, str):
        return length
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?(m|km|ft|mi|)", length.strip().lower())
    if match is None:
        raise ValueError("a length is a number with m, km, ft or mi, such as 500m")
    return float(match[1]) * _METRES_IN[match[2]]


def slug(text: str) -> str:
    """Text as part of a concept's name.

    >>> slug("Fire training (2019)")
    'fire_training_2019'
    """
    return re.sub(r"[\W_]+", "_", folded(text)).strip("_")


def _several(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split("+")]
    return value if value is None or isinstance(value, list | tuple) else [value]


def _typed(value: object) -> str:
    if isinstance(value, tuple):
        return "+".join(map(_typed, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _path_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Metres = Annotated[float, Field(ge=0, le=2.1e7), BeforeValidator(metres)]
Expected = Annotated[Literal["worse", "better", "neither"], BeforeValidator(_lower)]
EXPECTATION = {"worse": 1, "better": -1, "neither": 0}


class GeoFile(BaseModel):
    """A file of geodata, and how to read it."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)
    _NOUN: ClassVar[str]

    path: Annotated[str, Field(min_length=1), BeforeValidator(_path_text)]
    crs: str | None = None
    """For a file that states none, or the wrong one."""
    sheet: str | None = None
    """One of several layers or sheets in the file."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            fault = error.errors()[0]
            option = fault["loc"][0] if fault["loc"] else ""
            if fault["type"] == "extra_forbidden":
                problem = f"there is no option '{option}'. Its options: {listed(self._options(fields), 20)}"
            else:
                given = f"{option}={fault['input']}" if fault["type"] != "missing" else option
                problem = f"{given} will not do: {fault['msg'].removeprefix('Value error, ')}"
            raise WherenextError(f"In the {self._NOUN} {fields.get('path', '')}, {problem}.") from None

    @classmethod
    def _options(cls, fields: Mapping[str, Any]) -> list[str]:
        return [name for name in cls.model_fields if name != "path"]

    @classmethod
    def parse(cls, given: object) -> Self:
        """From `PATH,option=value,...`, a path, a mapping of fields, or one already made."""
        if isinstance(given, cls):
            return given
        if isinstance(given, Mapping):
            return cls(**given)
        if not isinstance(given, str | os.PathLike):
            raise WherenextError(
                f"A {cls._NOUN} is named by its file, not given as {type(given).__name__}: the campaign reads it again "
                "later. Save it (for a GeoDataFrame, with to_file) and give the path."
            )
        return cls(**cls._fields(os.fspath(given)))

    @classmethod
    def parse_all(cls, given: object) -> tuple[Self, ...]:
        """From one or several. The word "none" stands for no file."""
        several = given if isinstance(given, list | tuple | set | Iterator) else [given]
        return tuple(cls.parse(each) for each in several if not (isinstance(each, str) and each.lower() == "none"))

    @classmethod
    def _fields(cls, text: str) -> dict[str, str]:
        path, *options = re.split(r",\s*([A-Za-z_-]+)\s*=", text)
        names = [name.lower().replace("-", "_") for name in options[::2]]
        if len(set(names)) < len(names):
            raise WherenextError(f"The {cls._NOUN} {text} gives an option twice. Join several values with +.")
        return {name: value.strip() for name, value in zip(names, options[1::2], strict=True)} | {"path": path.strip()}

    def __str__(self) -> str:
        """As it would be typed."""
        options = self.model_dump(exclude_defaults=True, exclude={"path", "kind", "only", "avoid"})
        if options.get("name") == slug(PureWindowsPath(self.path).stem):
            del options["name"]
        kind = f"{self.kind}:" if isinstance(self, Layer) else ""
        return kind + ",".join([self.path, *(f"{name}={_typed(value)}" for name, value in options.items())])

    @property
    def file_name(self) -> str:
        return PureWindowsPath(self.path).name  # which splits at either kind of slash

    def with_paths(self, change: Callable[[str], str | Path]) -> Self:
        """A copy with `change` applied to each path in it."""
        return self.model_copy(update={"path": str(change(self.path))})


class Layer(GeoFile):
    r"""A GIS file that concepts are drawn from. docs/layers.md describes the options.

    >>> layer = Layer.parse(r"sources:C:\gis\Airports.csv,by=type,radius=2km+10km")
    >>> layer.name, layer.by, layer.radius
    ('airports', 'type', (2000.0, 10000.0))
    >>> print(layer)
    sources:C:\gis\Airports.csv,by=type,radius=2000+10000
    """

    _NOUN = "layer"

    kind: Kind
    name: str = ""
    """What its concepts' names begin with. By default the file's name."""
    by: str | None = None
    radius: Annotated[tuple[Metres, ...] | None, BeforeValidator(_several)] = None
    nearer: Expected = "worse"
    reach: Metres = 500_000.0
    bands: Annotated[tuple[Annotated[int, Field(ge=1)], ...] | None, BeforeValidator(_several)] = None
    higher: Expected = "neither"
    slope: bool | None = None
    height_unit: Literal["m", "ft"] | None = None
    nodata: Annotated[float, Field(allow_inf_nan=False)] | None = None
    names: Annotated[Literal["nlcd", "codes"] | None, BeforeValidator(_lower)] = None
    codes: Annotated[
        Literal["esri", "whitebox", "taudem", "grass", "ldd", "heights"] | None, BeforeValidator(_lower)
    ] = None
    snap: Metres = 0.0

    @classmethod
    def _options(cls, fields: Mapping[str, Any]) -> list[str]:
        return ["name", "crs", *_OPTIONS.get(str(fields.get("kind")), ())]

    @classmethod
    def _fields(cls, text: str) -> dict[str, str]:
        kind, _, rest = text.partition(":")
        if kind.strip().lower() not in get_args(Kind):
            raise WherenextError(
                f"The layer '{text}' does not begin with its kind. Write sources:FILE, values:FILE, classes:FILE or "
                "flow:FILE."
            )
        return super()._fields(rest) | {"kind": kind.strip().lower()}

    @model_validator(mode="after")
    def _settle(self) -> Self:
        allowed = self._options({"kind": self.kind})
        for option in self.model_dump(exclude_defaults=True, exclude={"kind", "path", *allowed}):
            raise WherenextError(
                f"In the layer {self.path}, {option}= does not apply to {self.kind}. It takes {listed(allowed, 20)}."
            )
        object.__setattr__(self, "name", slug(self.name or PureWindowsPath(self.path).stem) or self.kind)
        return self


class Mask(GeoFile):
    """Part of the ground: some shapes, or some of a raster's cells.

    >>> Mask.parse("nlcd.tif,values=water+90").values
    ('water', '90')
    """

    _NOUN = "mask"

    values: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    """The codes or class names that count. By default all but 0."""
    by: str | None = None
    """For shapes: the column that `values` are in."""
    above: Annotated[float, Field(allow_inf_nan=False)] | None = None
    below: Annotated[float, Field(allow_inf_nan=False)] | None = None
    within: Metres = 0.0
    """For shapes: how far around them the mask reaches."""


def _masks(value: object) -> object:
    return Mask.parse_all(value)


class Area(GeoFile):
    """Polygons, lines or a raster, of which every cell is a site.

    >>> Area.parse("county.gpkg,cell=100m,avoid=base.shp").avoid[0].path
    'base.shp'
    """

    _NOUN = "area"

    cell: Annotated[Metres, Field(gt=0)] | None = None
    """The width of a cell. By default a raster's own, and for shapes 30 m unless they are very large or small."""
    only: Annotated[tuple[Mask, ...], BeforeValidator(_masks)] = ()
    """A site lies inside every one of these."""
    avoid: Annotated[tuple[Mask, ...], BeforeValidator(_masks)] = ()
    """A site lies inside none of these."""

    def with_paths(self, change: Callable[[str], str | Path]) -> Self:
        masks = {side: tuple(mask.with_paths(change) for mask in getattr(self, side)) for side in ("only", "avoid")}
        return super().with_paths(change).model_copy(update=masks)
