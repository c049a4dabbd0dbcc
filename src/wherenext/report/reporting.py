"""The part of `Campaign` that tells how things stand: forecasts, routes, pictures and the report."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from wherenext.core.errors import WherenextError
from wherenext.loop import handouts, outlook
from wherenext.loop.search import check_count
from wherenext.loop.session import Session
from wherenext.report.snapshot import Snapshot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reporting:
    _session: Session

    def snapshot(self) -> Snapshot:
        """The campaign as it stands, in the shapes that a map needs."""
        return Snapshot(self._session, self._session.state())

    def backups(self) -> pd.DataFrame:
        """The backups of the picks that are pending or skipped, with `backup_for` and `rank`."""
        return handouts.backups(self._session.state())

    def routes(self) -> list[handouts.Route]:
        """The trips that still have a pending stop."""
        return handouts.routes(self._session.state())

    def forecast(self, samples: int | Iterable[int] = outlook.USUAL_SAMPLES) -> pd.DataFrame:
        """Is it worth going on? The finds `expected` from so many further `samples`, a 90% interval, and their cost."""
        asked = samples if isinstance(samples, Iterable) else [samples]
        counts = [check_count("The number of samples", count) for count in asked]
        if not counts or max(counts) > outlook.MOST_SAMPLES:
            raise WherenextError(f"A forecast is for 1 to {outlook.MOST_SAMPLES:,} samples.")
        with self._session.working():
            state = self._session.state()
            return outlook.outlook(state, self._session.search(state), counts)

    def track_record(self) -> pd.DataFrame:
        """For each round, the finds `expected` of the picks that are back, a 90% interval, and the `finds`."""
        return outlook.track_record(self._session.state())

    def plot(self) -> "Figure":
        """The map and the discovery curve, as a matplotlib figure that shows itself in a notebook."""
        from wherenext.report.overview import overview

        return overview(self.snapshot())

    def report(self, output: str | os.PathLike[str] | None = None) -> Path:
        """Save a report as one self-contained HTML file, by default beside the campaign, and say where it is."""
        from wherenext.report.page import write_report

        with self._session.working():
            return write_report(self.snapshot(), output)

    def _repr_html_(self) -> str:
        from wherenext.report.page import summary

        return summary(self.snapshot())
