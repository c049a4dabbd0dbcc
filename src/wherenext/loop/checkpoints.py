"""Bringing a campaign's strategy up to date, from a stored checkpoint where it keeps them."""

import hashlib
from contextlib import suppress

import numpy as np

from wherenext.core.errors import WherenextError
from wherenext.loop.files import check_file
from wherenext.loop.search import Search, arrays_of, task_for
from wherenext.loop.state import State
from wherenext.storage.file import CampaignFile
from wherenext.strategies.protocol import Strategy


class Learner:
    """One strategy at work on one campaign, for as long as its settings and sites stay the same."""

    def __init__(self, state: State, kind: type[Strategy]) -> None:
        settings = state.settings
        if settings.model:
            check_file(settings, settings.model, "--model PATH")
        task = task_for(state.pool, settings)
        self.search = Search(state.pool, task, kind)
        self._identity = _identity(state)

    def serves(self, state: State) -> bool:
        return self._identity == _identity(state)

    def catch_up(self, state: State, file: CampaignFile) -> Search:
        search, results = self.search, state.results
        if not search.leads_to(results):
            search.restart()
            if keeps_checkpoints(type(search.strategy)) and (
                stored := file.checkpoint(lambda count: self._digest(state, count), len(results))
            ):
                search.strategy.restore(stored)
        search.learn(results)
        return search

    def store(self, state: State, file: CampaignFile) -> None:
        """Learn what is new, and keep a checkpoint. It is only a cache, so failing to keep it loses nothing."""
        if checkpoint := self.catch_up(state, file).strategy.checkpoint():
            with suppress(WherenextError):
                file.keep_checkpoint(len(state.results), self._digest(state, len(state.results)), checkpoint)

    def _digest(self, state: State, count: int) -> str:
        digest = hashlib.sha256(self._identity.encode())
        for array in arrays_of(state.results[:count]):
            digest.update(np.ascontiguousarray(array, float).tobytes())
        return digest.hexdigest()


def keeps_checkpoints(kind: type[Strategy]) -> bool:
    return kind.checkpoint is not Strategy.checkpoint


def _identity(state: State) -> str:
    return next(entry.time for entry in reversed(state.entries) if entry.kind in ("create", "update"))
