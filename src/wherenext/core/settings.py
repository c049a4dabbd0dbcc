"""Everything that a user decides about a campaign. It is stored with the campaign."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from wherenext.core.errors import WherenextError
from wherenext.core.grid import Grid
from wherenext.core.layers import Area, Layer, Metres


class Checked(BaseModel):
    """Settings whose faults are reported as a user's mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            raise WherenextError(
                f"{name} cannot be {fault['input']!r}. {fault['msg'].removeprefix('Value error, ').capitalize()}."
            ) from None

    def changed(self, **values: Any) -> Self:
        return self.of(**dict(self) | values)


class Columns(Checked):
    """What the columns of a site table are for. Whatever is not said here is worked out from the table."""

    id_column: str | None = None
    cost: str | None = None
    concepts: tuple[str, ...] | None = None
    """If given, exactly these are the concepts."""
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Columns whose numbers are class codes."""
    sheet: str | None = None


class Answers(Checked):
    """What settles a file of results that can be read in two ways."""

    sheet: str | None = None
    """A sheet or archive member, or "*" for all that hold results."""
    medium: str | None = None
    unit: str | None = None
    """The unit of results that state none, or an unknown one."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The column for a role, such as site or value."""
    dates: Literal["mdy", "dmy"] | None = None


class Travel(Checked):
    """docs/field.md says what each means."""

    start: tuple[float, float] | str | None = None
    travel_limit: Annotated[float, Field(gt=0)] | str | None = None
    """As it was given, since its unit depends on the sites."""
    travel_cost: float = Field(default=0, ge=0)
    trips: int = Field(default=1, ge=1, le=100)
    one_way: bool = False
    onward: bool | None = None
    stop_time: float = Field(default=0, ge=0)

    @property
    def in_use(self) -> bool:
        return self != Travel()


def _share(given: object) -> object:
    return float(given.strip()[:-1]) / 100 if isinstance(given, str) and given.strip().endswith("%") else given


class Settings(Checked):
    target: str
    budget: float = Field(ge=0)
    seed: int = Field(default=0, ge=0)
    strategy: str = "auto"
    """A built-in name, or `module:Class`, which is never imported on a stored file's word."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    model: str | None = None
    spacing: Metres | None = None
    """The least metres between samples."""
    crs: str | None = None
    columns: Columns = Columns()
    reading: Answers = Answers()
    """For every file of results that leaves these open."""
    layers: tuple[Layer, ...] = ()
    area: Area | None = None
    """In place of a site table."""
    grid: Grid | None = None
    """In place of both, for an imagery survey."""
    ground: Area | None = None
    """What a survey's grid is laid over."""
    expect: dict[str, int] = Field(default_factory=dict)
    """For a concept: 1 if its higher values should hold more finds, -1 if its lower ones should, 0 if neither."""
    travel: Travel = Travel()
    backups: int = Field(default=0, ge=0, le=9)
    random_share: Annotated[float, BeforeValidator(_share)] = Field(default=0, ge=0, le=1)
    fingerprints: dict[str, str] = Field(default_factory=dict)
    """The hash of each file that the campaign refers to, by its path."""
