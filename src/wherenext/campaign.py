"""The public face of a campaign."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from wherenext.core.errors import WherenextError, listed
from wherenext.core.grid import GridLike
from wherenext.core.layers import Area, Layer, Mask
from wherenext.core.log import Entry
from wherenext.core.measurements import REJECTED, current
from wherenext.core.sites import Sites
from wherenext.core.table_pool import concept_table
from wherenext.loop import intake, outing, rounds, setup, unmatched
from wherenext.loop.rounds import SiteIds
from wherenext.loop.search import check_count
from wherenext.loop.session import Session
from wherenext.loop.setup import Expectations
from wherenext.loop.state import State
from wherenext.loop.survey import intake as survey_intake
from wherenext.loop.survey.view import SurveyView, view_of
from wherenext.loop.travel import records as travel
from wherenext.readers.pictures import PictureLike
from wherenext.readers.results import ResultFile
from wherenext.readers.tables import Source
from wherenext.report import exports
from wherenext.report.reporting import Reporting
from wherenext.storage.file import CampaignFile, check_free
from wherenext.strategies.registry import StrategyChoice, strategy_class, strategy_name

FilePath = str | os.PathLike[str]
Masks = Mask | FilePath | Iterable[Mask | FilePath]

MOST_CELLS_LISTED = 5_000_000
"""`predict` and `concepts` give a table for an area of up to this many cells."""


class Campaign(Reporting):
    """A search for finds among sites, on a budget. Make one with `create` or `open`.

    >>> sites = pd.DataFrame({"site_id": ["a", "b", "c"], "lon": [5.1, 5.2, 5.3], "lat": [52.0, 52.1, 52.2]})
    >>> campaign = Campaign.create(None, sites=sites, target="result > 10", budget=2)
    >>> picks = campaign.suggest(2)
    >>> _ = campaign.record(pd.DataFrame({"site_id": picks["site_id"], "result": ["12.5", "<0.2"]}))
    >>> campaign.status()["finds"]
    1
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def create(
        cls,
        path: FilePath | None,
        sites: Source | None = None,
        *,
        target: str,
        budget: float,
        grid: GridLike | None = None,
        overview: PictureLike | None = None,
        area: Area | FilePath | None = None,
        cell: float | str | None = None,
        only: Masks | None = None,
        avoid: Masks | None = None,
        history: Source | None = None,
        layers: Iterable[Layer | str] | None = None,
        crs: object = None,
        spacing: float | None = None,
        strategy: StrategyChoice = "auto",
        model: FilePath | None = None,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
        expect: Expectations | None = None,
        concepts: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        id_column: str | None = None,
        cost: str | None = None,
        sheet: str | None = None,
        unit: str | None = None,
        medium: str | None = None,
        columns: Mapping[str, str] | None = None,
        dates: str | None = None,
        ids: Source | None = None,
        scheduler: str | None = None,
        **field: Unpack[travel.FieldOptions],
    ) -> "Campaign":
        """Start a campaign in a new file, or in memory if `path` is None. docs/reference.md has every argument."""
        file = None if path is None else Path(path).expanduser()
        if file is not None:
            check_free(file)
        strategy_class(strategy, survey=grid is not None)
        settings = setup.settings_from(
            {
                "target": target, "budget": budget, "layers": layers, "crs": crs, "spacing": spacing,
                "strategy": strategy, "model": model, "seed": seed, "options": options, "concepts": concepts,
                "ignore": ignore, "categorical": categorical, "id_column": id_column, "cost": cost, "sheet": sheet,
                "unit": unit, "medium": medium, "columns": columns, "dates": dates,
                "grid": grid, "area": area, "cell": cell, "only": only, "avoid": avoid, **travel.known(field),
            }
        )  # fmt: skip
        campaign = cls(Session(CampaignFile(None), strategy, scheduler))
        session = campaign._session
        state, _ = session.change(
            lambda _: (travel.with_travel(setup.creation(settings, sites, expect, overview), field), None)
        )
        session.keep_learning(state)
        if history is not None:
            campaign.record(history, history=True, ids=ids, unit=unit)
        if file is not None:
            session.file.move_to(file)
        return campaign

    @classmethod
    def open(
        cls, path: FilePath, strategy: StrategyChoice | None = None, *, scheduler: str | None = None
    ) -> "Campaign":
        """Open a campaign. One that uses your own class needs that class as `strategy`."""
        file = CampaignFile(Path(path).expanduser().absolute())
        stored = file.status()["strategy"]
        if strategy is not None and strategy_name(strategy) != stored:
            raise WherenextError(f"{path} uses the strategy {stored}. To change it, use update.")
        return cls(Session(file, strategy, scheduler))

    def suggest(
        self,
        n: int = 10,
        *,
        dry_run: bool = False,
        revisit: bool = False,
        output: FilePath | None = None,
        **field: Unpack[travel.RoundOptions],
    ) -> pd.DataFrame:
        """The next `n` picks, which are then pending. Fewer if the budget or the sites run out.

        A dry run stores nothing. With `revisit`, done sites may be picked again. Settings for travel, backups and
        the random share hold for this round only; docs/field.md has them, and the columns that they add. `output`
        saves the round as `export` does.
        """
        size, session = check_count("The number of picks", n, least=0), self._session
        path = None if output is None else exports.check_export(session.state(), output)
        state, picks = session.change(
            lambda now: outing.next_round(now, session.search(now), size, revisit, field), dry_run
        )
        if path:
            exports.save_round(state, path, bool(len(picks)), dry_run)
        in_full = session.learner(state).search.strategy.scored_in_full
        if in_full and len(state.pool) > in_full and not dry_run:
            session.keep_learning(state)  # Each round has then encoded sites that the last did not.
        return picks

    def record(
        self,
        results: Source,
        *,
        correct: bool = False,
        history: bool = False,
        dry_run: bool = False,
        sheet: str | None = None,
        crs: str | None = None,
        unit: str | None = None,
        medium: str | None = None,
        columns: Mapping[str, str] | None = None,
        dates: str | None = None,
        ids: Source | None = None,
    ) -> dict[str, Any]:
        """Take in results, all or none, and account for every row. As `history`, they cost nothing.

        docs/lab-files.md says what the other arguments settle. `ids` is a table of bottle ids and their sites.
        """
        answers: dict[str, Any] = {"sheet": sheet, "unit": unit, "medium": medium, "columns": columns, "dates": dates}

        def take(state: State) -> intake.Intake:
            read: Callable[[Source], ResultFile] = partial(intake.read_for, state, crs=crs, ids=ids, **answers)
            if state.settings.grid is not None:
                return survey_intake.take_in(state, results, read, history, correct)
            return intake.take_in(state, read(results), history, correct)

        return self._take(take, dry_run)

    def match(self, ids: Source, *, correct: bool = False, dry_run: bool = False) -> dict[str, Any]:
        """Give their sites to results that were kept without one, from a table of bottle ids and sites."""
        return self._take(lambda state: intake.match(state, ids, correct), dry_run)

    def _take(self, take: Callable[[State], intake.Intake], dry_run: bool) -> dict[str, Any]:
        state, taken = self._session.change(lambda state: ((taken := take(state)).entry, taken), dry_run)
        taken.announce()
        if not dry_run:
            self._session.keep_learning(state)
        return taken.summary(state)

    def skip(self, site_ids: SiteIds, reason: str = "") -> None:
        """Rule out one site or several. A skipped site is never a miss, and a pending one gives its budget back."""
        self._session.change(lambda state: (rounds.skipping(state, site_ids, reason), None))

    def cancel(self, site_ids: SiteIds | None = None) -> None:
        """Open pending or skipped sites again. With no ids, all that are pending."""
        self._session.change(lambda state: (rounds.cancelling(state, site_ids), None))

    def update(
        self,
        *,
        budget: float | None = None,
        target: str | None = None,
        sites: Source | None = None,
        overview: PictureLike | None = None,
        area: Area | FilePath | None = None,
        cell: float | str | None = None,
        only: Masks | None = None,
        avoid: Masks | None = None,
        files: FilePath | None = None,
        layers: Iterable[Layer | str] | None = None,
        crs: object = None,
        spacing: float | None = None,
        strategy: StrategyChoice | None = None,
        model: FilePath | None = None,
        options: Mapping[str, Any] | None = None,
        expect: Expectations | None = None,
        concepts: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        id_column: str | None = None,
        cost: str | None = None,
        sheet: str | None = None,
        unit: str | None = None,
        medium: str | None = None,
        columns: Mapping[str, str] | None = None,
        dates: str | None = None,
        **field: Unpack[travel.FieldOptions],
    ) -> None:
        """Replace the settings that are given. The change is logged, and old results are judged anew."""
        given = {
            "budget": budget, "target": target, "layers": layers, "crs": crs, "spacing": spacing, "strategy": strategy,
            "model": model, "options": options, "concepts": concepts, "ignore": ignore, "categorical": categorical,
            "id_column": id_column, "cost": cost, "sheet": sheet, "unit": unit, "medium": medium, "columns": columns,
            "dates": dates, "area": area, "cell": cell, "only": only, "avoid": avoid, "files": files,
            **travel.known(field),
        }  # fmt: skip
        if all(value is None for value in (sites, expect, overview, *given.values())):
            raise WherenextError("There is nothing to update. Give a new budget, target, site table or other setting.")
        if strategy is not None:
            if not strategy_class(strategy, self._session.state().settings.grid is not None).takes_options:
                given |= {"model": model or "none", "options": options or {}}
            self._session.own_strategy = strategy
        relaid = any(given[name] is not None for name in setup.AREA_ARGUMENTS)

        def revise(now: State) -> tuple[Entry, None]:
            entry = setup.revision(now, setup.settings_from(given, now.settings), sites, expect, relaid, overview)
            return travel.with_travel(entry, field), None

        state, _ = self._session.change(revise)
        self._session.keep_learning(state)

    def concepts(self) -> pd.DataFrame:
        """`site_id`, and a column for each concept."""
        pool = self._listable().pool
        sites = Sites.join([pool.chunk(number) for number in range(pool.chunk_count)])
        table = concept_table(pool.concepts, sites.values)
        table.insert(0, "site_id", pool.ids(sites.index))
        return table

    def predict(self) -> pd.DataFrame:
        """Each site's chance of a find. Empty for a strategy that gives none. A low chance does not mean clean."""
        with self._session.working():
            state = self._listable()
            index, probability = self._session.search(state).probabilities()
        return pd.DataFrame({"site_id": state.pool.ids(index), "probability": probability})

    def _listable(self) -> State:
        state = self._session.state()
        if state.settings.area is not None and len(state.pool) > MOST_CELLS_LISTED:
            raise WherenextError(
                f"This area has {len(state.pool):,} cells, and a table is made for at most {MOST_CELLS_LISTED:,}. "
                "For its probabilities, use `wherenext map` (Campaign.map in Python)."
            )
        return state

    def map(self, output: FilePath | None = None) -> dict[str, Path]:
        """Save probability and uncertainty as Cloud-Optimised GeoTIFFs and a picture, and say where each is."""
        if view := self.survey():
            from wherenext.report.survey import draw_survey, figure_path

            draw_survey(path := figure_path(output, self._session.file.path), view)
            return {"picture": path}
        from wherenext.report.forecast import caption_of, map_paths, write_maps

        paths = map_paths(output, self._session.file.path)
        with self._session.working():
            state = self._session.state()
            return write_maps(paths, state.pool, self._session.search(state).strategy, caption_of(state))

    def survey(self) -> SurveyView | None:
        """A survey's cells, pictures and beliefs as they stand. None for any other campaign."""
        with self._session.lock:
            state = self._session.state()
            return None if state.settings.grid is None else view_of(state, self._session.search(state).strategy)

    def explain(self, site_ids: SiteIds | None = None, *, top: int = 10, plot: FilePath | None = None) -> pd.DataFrame:
        """The `top` concepts by relevance at each site, or on average, with their uncertainty. `plot` draws more."""
        from wherenext.report.explain import explain

        with self._session.lock:
            state = self._session.state()
            strategy = self._session.search(state).strategy
            return explain(state, strategy, site_ids, check_count("top", top), Path(plot) if plot else None)

    def results(self) -> pd.DataFrame:
        """One row for each site with a result, history included, in the order in which they came."""
        state = self._session.state()
        results = state.results
        table = state.judged[["site_id", "outcome", "result", "samples", "date"]]
        return table.assign(lon=results.sites.lon, lat=results.sites.lat, history=~results.paid)

    def measurements(self) -> pd.DataFrame:
        """Every result of every analyte as it now stands. Those with `matched` false are waiting for a site."""
        state = self._session.state()
        rows = current(state.measurements).drop(columns=["plain", "version", "paid"], errors="ignore")
        matched = unmatched.has_site(state, rows["site_id"])
        return rows.assign(matched=matched)[matched | (rows["state"] != REJECTED)].reset_index(drop=True)

    def pending(self) -> pd.DataFrame:
        """The picks whose results have not come back, as `suggest` gave them."""
        state = self._session.state()
        picks = rounds.picks_made(state).drop_duplicates("site_id", keep="last")
        return picks[picks["site_id"].isin(state.ledger.pending.keys())].reset_index(drop=True)

    def skipped(self) -> pd.DataFrame:
        """The skipped sites, and why."""
        return pd.DataFrame(self._session.state().ledger.skipped.items(), columns=["site_id", "reason"])

    def export(self, output: FilePath | None = None, what: str = "pending") -> pd.DataFrame:
        """Give a table, and save it in the format of `output`'s suffix. Pending picks are saved as a field sheet."""
        tables = {"predictions": self.predict} | {name: getattr(self, name) for name in exports.TABLES}
        if what not in tables:
            raise WherenextError(f"There is no table '{what}' to export. Choose from {listed(tables)}.")
        with self._session.lock:
            path = None if output is None else exports.check_export(self._session.state(), output, what)
            table = tables[what]()
            if path and what == "pending":
                exports.save_picks(self._session.state(), path)
            elif path:
                exports.save_table(self._session.state(), table, path, what)
        return table

    def log(self) -> pd.DataFrame:
        """Every change to the campaign: its time, its kind and what it held."""
        rows = [(entry.time, entry.kind, dict(entry.body)) for entry in self._session.state().entries]
        return pd.DataFrame(rows, columns=["time", "kind", "details"])

    def status(self) -> dict[str, Any]:
        """The budget, what is spent, and counts of sites. History is left out of all but its own count."""
        return self._session.file.status()

    def __repr__(self) -> str:
        return "<Campaign for {target}: {finds} finds in {done} samples, {pending} pending, {left} left>".format_map(
            self.status()
        )
