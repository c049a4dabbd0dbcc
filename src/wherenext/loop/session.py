"""One process's hold on a campaign: it follows the log, and adds to it safely beside other processes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from wherenext.core.errors import WherenextError
from wherenext.core.log import Entry
from wherenext.loop.checkpoints import Learner, keeps_checkpoints
from wherenext.loop.search import Search
from wherenext.loop.state import State
from wherenext.loop.travel.records import check_travel
from wherenext.loop.workers import on_dask
from wherenext.storage.file import CampaignFile, LogMovedError
from wherenext.strategies.protocol import Strategy
from wherenext.strategies.registry import StrategyChoice, strategy_class, strategy_name

T = TypeVar("T")


class Session:
    def __init__(
        self, file: CampaignFile, own_strategy: StrategyChoice | None = None, scheduler: str | None = None
    ) -> None:
        self.file, self._scheduler = file, scheduler
        self.own_strategy = own_strategy
        """A user's class. The file names it, but only the user can hand it over."""
        self.lock = threading.RLock()
        self._state = State.of([])
        self._learner: Learner | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold the session for work that may be large, and may go to Dask."""
        with self.lock, on_dask(self._scheduler):
            yield

    def state(self) -> State:
        """The campaign as the file has it now."""
        with self.lock:
            entries = self.file.entries_after(self._state.entries)
            if entries is None:  # The file was replaced, by a backup perhaps.
                self._state, self._learner = State.of([]), None
                return self.state()
            try:
                self._state = self._state.after(entries)
            except (TypeError, ValueError, LookupError, AttributeError) as error:
                raise WherenextError(f"{self.file.path} is damaged ({error!r}). Use a copy made earlier.") from error
            return self._state

    def search(self, state: State) -> Search:
        """The strategy, having learned from all of the state's results."""
        with self.lock:
            return self.learner(state).catch_up(state, self.file)

    def learner(self, state: State) -> Learner:
        if self._learner is None or not self._learner.serves(state):
            self._learner = Learner(state, self._strategy(state))
        return self._learner

    def change(self, work: Callable[[State], tuple[Entry | None, T]], dry_run: bool = False) -> tuple[State, T]:
        """Log the entry that `work` makes. It runs outside the file's lock, and again if another process got in."""
        with self.working():
            while True:
                state = self.state()
                entry, answer = work(state)
                if entry is None:
                    return state, answer
                changed = state.after([entry])
                status = changed.status()
                if (changed.settings.travel != state.settings.travel) or "travel_times" in entry.frames:
                    check_travel(changed.journey)
                if entry.kind in ("create", "update") and self._has_strategy(changed):
                    self.learner(changed).search.strategy.announce()  # Settings that it refuses are never stored.
                if dry_run:
                    return changed, answer
                try:
                    stored = self.file.append(state.entries, entry, status)
                except LogMovedError:
                    continue
                self._state = changed.with_entries([*state.entries, stored])
                return self._state, answer

    def keep_learning(self, state: State) -> None:
        """Store what a slow strategy has learned, so that the next process need not learn it again."""
        with self.lock:
            if self._has_strategy(state) and keeps_checkpoints(self._strategy(state)):
                self.learner(state).store(state, self.file)

    def _has_strategy(self, state: State) -> bool:
        name = state.settings.strategy
        return ":" not in name or (self.own_strategy is not None and strategy_name(self.own_strategy) == name)

    def _strategy(self, state: State) -> type[Strategy]:
        name = state.settings.strategy
        if not self._has_strategy(state):
            raise WherenextError(
                f"This campaign uses the strategy {name}, which is code from outside wherenext. If you trust it, hand "
                f"it over: --strategy {name}, or Campaign.open(path, strategy=TheClass). To change it, use update."
            )
        choice = self.own_strategy if ":" in name and self.own_strategy is not None else name
        return strategy_class(choice, survey=state.settings.grid is not None)
