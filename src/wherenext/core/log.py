"""A campaign's log, and the ledger of sites and money that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import fsum
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["create", "update", "history", "record", "suggest", "skip", "cancel"]


@dataclass(frozen=True)
class Entry:
    """One change to a campaign. docs/architecture.md lists what each kind holds."""

    kind: Kind
    body: Mapping[str, Any]
    frames: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))


@dataclass
class Ledger:
    """Which sites are not open, and what has been spent. A site that is revisited is both done and pending."""

    pending: dict[str, float] = field(default_factory=dict)
    """What each pending site will cost."""
    paid: dict[str, float] = field(default_factory=dict)
    """What each done site has cost."""
    history: set[str] = field(default_factory=set)
    """The sites that history has closed."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each was skipped."""
    rounds: int = 0
    trips: list[tuple[float, frozenset[str]]] = field(default_factory=list)
    """The cost and pending stops of each trip. Its first result spends the cost; with no stop left, it comes back."""
    travel_paid: float = 0.0

    @property
    def spent(self) -> float:
        return fsum([*self.paid.values(), self.travel_paid])

    @property
    def committed(self) -> float:
        return fsum([*self.pending.values(), *(cost for cost, _ in self.trips)])

    @property
    def done(self) -> set[str]:
        return self.history.union(self.paid)

    def after(self, entries: Iterable[Entry]) -> "Ledger":
        """A new ledger, with these entries entered."""
        ledger = Ledger(dict(self.pending), dict(self.paid), set(self.history), dict(self.skipped), self.rounds)
        ledger.trips, ledger.travel_paid = list(self.trips), self.travel_paid
        for entry in entries:
            ledger._enter(entry.kind, entry.body)
        return ledger

    def _enter(self, kind: Kind, body: Mapping[str, Any]) -> None:
        if kind == "suggest":
            self.rounds += 1
            self.pending |= {pick["site_id"]: pick["cost"] for pick in body["picks"]}
            self.trips += [(trip["cost"], frozenset(trip["sites"])) for trip in body.get("trips", ()) if trip["cost"]]
        for site_id in body.get("released", ()):
            self._release(site_id)
        for site_id in body.get("skipped", ()):
            self._release(site_id)
            self.skipped[site_id] = body["reason"]
        for site_id in body.get("closed", ()):
            self._release(site_id)
            self.history.add(site_id)
        for site_id, cost in body.get("paid", {}).items():
            if self.trips:
                self.travel_paid += sum(fare for fare, stops in self.trips if site_id in stops)
                self.trips = [trip for trip in self.trips if site_id not in trip[1]]
            self._release(site_id)
            self.paid[site_id] = self.paid.get(site_id, 0) + cost

    def _release(self, site_id: str) -> None:
        self.pending.pop(site_id, None)
        self.skipped.pop(site_id, None)
        if self.trips:
            self.trips = [(cost, left) for cost, stops in self.trips if (left := stops - {site_id})]
