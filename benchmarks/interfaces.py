"""Seconds for each method, command and web request, on a usual campaign and on larger ones.

python benchmarks/interfaces.py [--sites 2000 20000 100000]

Each has 12 concepts, and history at one site in 20, up to 2,000.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from scale import simulated_sites

from wherenext import Campaign
from wherenext.web.app import create_app

COMMANDS = (
    "--help", "status c.wn", "init d.wn --sites sites.csv --history history.csv --target result>5 --budget 200",
    "next c.wn -o picks.gpx", "record c.wn more.csv", "skip c.wn S0000000", "cancel c.wn --all",
    "update c.wn --budget 400", "explain c.wn", "status c.wn --forecast", "export c.wn --what predictions -o all.csv",
    "map c.wn", "report c.wn", "replay known.csv --target result>5 --budget 50 --seeds 2",
)  # fmt: skip


def steps(count):
    sites = simulated_sites(count)
    sites.to_csv("sites.csv", index=False)
    sites.assign(result=np.exp(sites["concept_0"] + np.random.default_rng(1).normal(0, 1, count))).to_csv(
        "known.csv", index=False
    )
    answers = pd.read_csv("known.csv", usecols=["site_id", "result"])
    answers[100 : 100 + min(count // 20, 2000)].to_csv("history.csv", index=False)
    for number, name in enumerate(("lab", "more", "upload"), 1):
        answers[10 * number : 10 * number + 10].to_csv(f"{name}.csv", index=False)
    yield (
        "create",
        partial(Campaign.create, "c.wn", "sites.csv", target="result > 5", budget=200, history="history.csv"),
    )
    campaign = Campaign.open("c.wn")
    yield "record", partial(campaign.record, "lab.csv")
    yield "suggest", campaign.suggest
    yield "suggest, with a route", partial(campaign.suggest, start="S0000001", travel_limit="200km", backups=2)
    for name in ("predict", "concepts", "results", "pending", "status", "explain", "forecast", "map", "report"):
        yield name, getattr(campaign, name)
    yield "plot", lambda: campaign.plot().savefig("plot.png")

    client = TestClient(create_app(campaign), base_url="http://localhost")

    def ask(method, path, **body):
        client.request(method, f"/api/{path}", **body).raise_for_status()

    with Path("upload.csv").open("rb") as file:
        yield "POST file", partial(ask, "POST", "file", files={"file": file}, data={"dry_run": False})
    yield "POST result", partial(ask, "POST", "result", data={"site_id": "S0000002", "values": ["7"]})
    for path in ("state", "chances", "site?number=5", "picks.gpx"):
        yield f"GET {path}", partial(ask, "GET", path)
    yield "POST round", partial(ask, "POST", "round", json={"n": 10})
    for command in COMMANDS:
        words = [sys.executable, "-m", "wherenext", *command.split()]
        name = " ".join(["wherenext", words[3], *["--forecast"] * ("--forecast" in words)])
        yield name, partial(subprocess.run, words, check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sites", type=int, nargs="+", default=[2000, 20_000, 100_000])
    seconds = {}
    for count in parser.parse_args().sites:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, step in steps(count):
                started = time.perf_counter()
                step()
                seconds.setdefault(count, {})[name] = time.perf_counter() - started
    print(pd.DataFrame(seconds).round(2).to_string())


if __name__ == "__main__":
    main()
