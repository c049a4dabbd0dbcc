"""A campaign under random use, against a model that is too simple to be wrong."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.simulated import campaign_on, field, results
from wherenext import Campaign, WherenextError

TABLE = field(8).assign(cost=[1, 2, 3, 1, 2, 3, 1, 2])
COST = dict(zip(TABLE["site_id"], TABLE["cost"], strict=True))
sites = st.sampled_from(sorted(COST))


class Use(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "c.wn"
        self.campaign = campaign_on(TABLE, self.path, strategy="random", budget=9)
        self.budget, self.threshold = 9, 10
        self.state, self.value = dict.fromkeys(COST, "open"), {}

    def teardown(self):
        self.folder.cleanup()

    def cost_of(self, *states):
        return sum(COST[site] for site, state in self.state.items() if state in states)

    @rule(count=st.integers(1, 4))
    def suggest(self, count):
        picks = self.campaign.suggest(count)["site_id"].tolist()
        assert all(self.state[site] == "open" for site in picks)
        self.state |= dict.fromkeys(picks, "pending")
        left = self.budget - self.cost_of("pending", "done")
        assert left >= 0 or not picks
        assert len(picks) == count or all(COST[site] > left for site in COST if self.state[site] == "open")

    @rule(site=sites, value=st.sampled_from([1, 7, 50]), correct=st.booleans())
    def record(self, site, value, correct):
        if self.value.get(site, value) != value and not correct:
            try:
                self.campaign.record(results(**{site: value}))
            except WherenextError:
                return
        else:
            self.campaign.record(results(**{site: value}), correct=correct)
            self.state[site], self.value[site] = "done", value

    @rule(site=sites)
    def skip(self, site):
        if self.state[site] == "done":
            with pytest.raises(WherenextError):
                self.campaign.skip(site)
        else:
            self.campaign.skip(site)
            self.state[site] = "skipped"

    @rule()
    def cancel(self):
        self.campaign.cancel()
        self.state = {site: "open" if state == "pending" else state for site, state in self.state.items()}

    @rule(budget=st.integers(0, 20), threshold=st.sampled_from([5, 10]))
    def update(self, budget, threshold):
        self.campaign.update(budget=budget, target=f"result > {threshold}")
        self.budget, self.threshold = budget, threshold

    @rule()
    def reopen(self):
        self.campaign = Campaign.open(self.path)

    @invariant()
    def agrees(self):
        status, states = self.campaign.status(), list(self.state.values())
        assert all(status[state] == states.count(state) for state in ("open", "pending", "done", "skipped"))
        assert (status["budget"], status["spent"]) == (self.budget, self.cost_of("done"))
        outcomes = {site: "find" if value > self.threshold else "miss" for site, value in self.value.items()}
        assert dict(self.campaign.results()[["site_id", "outcome"]].to_numpy()) == outcomes
        assert status["finds"] == list(outcomes.values()).count("find")


TestUse = Use.TestCase
TestUse.settings = settings(max_examples=12, stateful_step_count=15, deadline=None, derandomize=True, database=None)
