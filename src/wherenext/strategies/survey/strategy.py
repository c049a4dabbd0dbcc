"""The survey strategies behind the common protocol. None of them loads torch until it has a model."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import expit

from wherenext.core.arrays import Floats, Pixels
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.core.survey import Sightings, rows_and_columns
from wherenext.strategies.protocol import Scores, Strategy, Task
from wherenext.strategies.survey.kriging import OPTIMISM, Field
from wherenext.strategies.survey.models import Model

if TYPE_CHECKING:
    from wherenext.strategies.survey.following import Following


class SurveyStrategy(Strategy):
    """A trained policy, which ranks the cells and gives no probabilities."""

    name: ClassVar[str]
    routed_by_probability = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.survey is None:
            raise WherenextError(f"{self.name} searches the cells of a survey. Give --grid (grid= in Python).")
        if task.options:
            raise WherenextError(f"In a survey, {self.name} takes its options when it is trained. Give them to train.")
        if task.model is None and self.name != "auto":
            raise WherenextError(
                f"{self.name} needs a model. Make one with `wherenext train DATA --strategy {self.name} -o DIR`, "
                "and give it with --model."
            )
        self.survey = task.survey
        self.model = None if task.model is None else Model.read(task.model)
        if self.model is not None:
            if self.model.strategy != self.name:
                raise WherenextError(f"{task.model} is a model for {self.model.strategy}. Give that as --strategy.")
            self.model.check_fits(self.survey)

    @property
    def ran_with(self) -> str:
        return str(self.model or "auto, with no model")

    def notices(self) -> list[str]:
        if self.model is None:
            return []
        lines = [f"The model: {self.model}."]
        if new := [name for name in self.survey.categories if self.model.number_of(name) is None]:
            how = "as an object of no particular kind" if self.name == "auto" else "by the embedding of its name"
            lines.append(f"It seeks {listed(new)} {how}, as it was trained on {listed(self.model.categories, 20)}.")
        if self.survey.overview is not None and not self.model.reads_overview:
            lines.append("It does not use the overview. A model for auto does, and so does auto with no model.")
        return lines

    @cached_property
    def _following(self) -> "Following":
        from wherenext.strategies.survey.following import Following

        assert self.model is not None
        return Following(self.model, self.survey, self.task.seed)

    def learn(self, results: Results) -> None:
        assert isinstance(results, Sightings)
        self.results = self._sightings = results
        self._finds, self._closed = np.zeros((2, *self.survey.grid), bool)
        known = ~results.inconclusive
        self._finds[rows_and_columns(results.sites)] = results.find
        self._closed[rows_and_columns(results.sites)] = known
        self._maps: tuple[Floats, Floats | None] | None = None

    def _worth(self) -> tuple[Floats, Floats | None]:
        """Each cell's priority, and its chance of a find if known."""
        left = self.task.budget - self._sightings.sites.cost[self._sightings.paid].sum()
        return self._following.worth(self._sightings, left), None

    def score(self, sites: Sites) -> Scores:
        if self._maps is None:
            self._maps = self._worth()
        (priority, chances), cells = self._maps, rows_and_columns(sites)
        probability = None if chances is None else np.where(self._closed, self._finds, chances)[cells]
        return Scores(np.where(self._closed, -np.inf, priority)[cells], probability)

    def reasons(self, sites: Sites) -> list[str]:
        reasons = []
        for row, column in zip(*rows_and_columns(sites), strict=True):
            around = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
            finds, seen = int(self._finds[around].sum()), int(self._closed[around].sum())
            where = (
                f"beside {counted(finds, 'find')}" if finds else "beside no find" if seen else "in ground not yet seen"
            )
            reasons.append(f"{where}; {self._grounds()}")
        return reasons

    def _grounds(self) -> str:
        overview = self.survey.overview is not None and (self.model is None or self.model.reads_overview)
        sources = ["outcomes"] * bool(self._closed.any()) + ["overview"] * overview
        sources += ["pictures"] * bool(self.model and self._sightings.pictured.any())
        return f"{self.name} judged by the {', '.join(sources)}" if sources else f"{self.name}'s opening move"

    def imagined(self) -> Pixels | None:
        """The whole scene as the strategy reconstructs it, if it does."""
        return None


class SurveyAuto(SurveyStrategy):
    name = "auto"
    routed_by_probability = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._field, self._taken = None if self.model else Field(self.survey.grid, self.survey.overview), 0

    def _worth(self) -> tuple[Floats, Floats | None]:
        if self._field is None:
            log_odds = super()._worth()[0]
            return log_odds, expit(log_odds)
        new = self._sightings[self._taken :]
        new = new[~new.inconclusive]
        self._field.observe(np.ravel_multi_index(rows_and_columns(new.sites), self.survey.grid), new.find)
        self._taken = len(self._sightings)
        return self._field.chances(OPTIMISM), self._field.chances()


class Diffvas(SurveyStrategy):
    name = "diffvas"

    def imagined(self) -> Pixels | None:
        return self._following.picture(self._sightings)


class E2evas(SurveyStrategy):
    name = "e2evas"


class MpsVas(SurveyStrategy):
    name = "mps-vas"
