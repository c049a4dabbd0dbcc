"""What a user can say about a file of results, and what a campaign remembers of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Answers(BaseModel):
    """What settles a file that can be read in two ways."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sheet: str | None = None
    """A sheet or archive member, or "*" for all that hold results."""
    medium: str | None = None
    unit: str | None = None
    """The unit of results that state none, or an unknown one."""
    columns: dict[str, str] = {}
    """The column for a role, such as site or value."""
    dates: Literal["mdy", "dmy"] | None = None


ANY_FILE = "*"


class ReadOptions(Answers):
    crs: str | None = None
    concepts: tuple[str, ...] = ()
    """Columns that are never analytes."""
    ids: dict[str, str] = {}
    """The site of each bottle or laboratory id."""
    remembered: dict[str, Answers] = {}
    """Earlier answers, by the layout that they were given for. The sheet and the medium are under ANY_FILE."""

    def recalling(self, layout: str) -> "ReadOptions":
        """These options, with what they leave open filled in from earlier files of the same layout."""
        earlier = self.remembered.get(layout, Answers())
        return self.model_copy(
            update={
                "medium": self.medium or self.remembered.get(ANY_FILE, Answers()).medium,
                "unit": self.unit or earlier.unit,
                "dates": self.dates or earlier.dates,
                "columns": earlier.columns | self.columns,
            }
        )

    def remembering(self, layouts: list[str]) -> dict[str, Answers]:
        """What to remember once files of these layouts have been read with these options."""
        earlier = self.remembered.get(ANY_FILE, Answers())
        answers = {ANY_FILE: Answers(sheet=self.sheet or earlier.sheet, medium=self.medium or earlier.medium)}
        for layout in layouts:
            used = self.recalling(layout)
            answers[layout] = Answers(unit=used.unit, columns=used.columns, dates=used.dates)
        return {layout: each for layout, each in (self.remembered | answers).items() if each != Answers()}
