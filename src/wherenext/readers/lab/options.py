"""What a user can say about a file of results, and what a campaign remembers of it."""

from collections.abc import Iterable

from pydantic import Field

from wherenext.core.names import key
from wherenext.core.settings import Answers

ANY_FILE = "*"


class ReadOptions(Answers):
    crs: str | None = None
    concepts: tuple[str, ...] = ()
    """Columns that are never analytes."""
    ids: dict[str, str] = Field(default_factory=dict)
    """The site of each bottle or laboratory id."""
    issued: dict[str, str] = Field(default_factory=dict)
    """The site of each sample id on the campaign's field sheets."""
    remembered: dict[str, Answers] = Field(default_factory=dict)
    """Earlier answers, by the layout that they were given for, or under ANY_FILE."""
    unit_is_recalled: bool = False

    def recalling(self, layout: str, header: Iterable[str]) -> "ReadOptions":
        """These options, with what they leave open filled in from earlier answers."""
        own, general = (self.remembered.get(each, Answers()) for each in (layout, ANY_FILE))
        there = {"", *map(key, header)}
        earlier = {role: name for role, name in (general.columns | own.columns).items() if key(name) in there}
        return self.model_copy(
            update={
                "medium": self.medium or general.medium,
                "unit": self.unit or own.unit or general.unit,
                "unit_is_recalled": not self.unit,
                "dates": self.dates or own.dates or general.dates,
                "columns": earlier | self.columns,
            }
        )

    def to_remember(self, layouts: Iterable[str]) -> dict[str, Answers]:
        """The answers given now. The sheet and the medium hold for any file, and the rest for these layouts."""
        answers = {ANY_FILE: Answers(sheet=self.sheet, medium=self.medium)}
        answers |= dict.fromkeys(layouts, Answers(unit=self.unit, columns=self.columns, dates=self.dates))
        return {layout: each for layout, each in answers.items() if each != Answers()}
