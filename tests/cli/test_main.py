import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.simulated import answers, field
from wherenext.cli.main import main

TABLE = field()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds sites.csv, and gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("sites.csv", index=False)

    def run(command, *more):
        with pytest.raises(SystemExit) as ended:
            main([*command.split(), *more])
        return ended.value.code, *capsys.readouterr()

    return run


INIT = "init c.wn --sites sites.csv --budget 20 --target result>10"


def test_a_round_goes_out_and_comes_back(run):
    assert "Concepts from the table: driver, decoy, dist_mill_km, soil (3 classes)" in run(INIT)[1]
    picks = json.loads(run("next c.wn -n 5 -o picks.csv --json")[1])
    pd.testing.assert_frame_equal(pd.read_csv("picks.csv")[list(picks[0])], pd.DataFrame(picks))
    ids = [pick["site_id"] for pick in picks]
    answers(TABLE, ids[:3]).to_csv("lab.csv", index=False)
    assert run("record c.wn lab.csv")[0] == run("skip c.wn", ids[3])[0] == run("update c.wn --budget 40")[0] == 0
    assert [pick["site_id"] for pick in json.loads(run("export c.wn --json")[1])] == ids[4:]
    assert run("cancel c.wn --all")[1] == "Cancelled 1 site. Budget left: 37.\n"
    status = json.loads(run("status c.wn --json")[1])
    assert [status[name] for name in ("budget", "spent", "pending", "done", "skipped")] == [40, 3, 0, 3, 1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (INIT, "already exists"),
        ("status sites.csv", "not a campaign"),
        ("next other.wn", "There is no campaign"),
        ("next c.wn -o nowhere/picks.csv", "no folder"),
        ("next c.wn -o c.wn", "End it in"),
        ("record c.wn lab.csv", "lab.csv"),
        ("update c.wn --spacing far", "spacing cannot be 'far'"),
        ("update c.wn --option depth=3", "no options"),
        ("cancel c.wn", "--all"),
        ("replay sites.csv --budget 9 --target result>10 --strategy nope", "no strategy 'nope'"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(run, command, message):
    run(INIT)
    before = run("status c.wn --json")
    status, out, err = run(command)
    assert (status, out) == (2, "")
    assert err.startswith("Error: ")
    assert message in err
    assert run("status c.wn --json") == before


def test_replay_prints_the_race_and_draws_it(run, tmp_path):
    status, out, _ = run(
        "replay sites.csv --budget 20 --target result>10 --seeds 3 --strategy auto --plot c.png --json"
    )
    auto, random = json.loads(out)["strategies"]
    assert (status, auto["strategy"], random["strategy"]) == (0, "auto", "random")
    assert auto["lift"] > 2
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["--help", "status c.wn"])
def test_help_and_status_load_no_numerical_library(run, command):
    run(INIT)
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wherenext", *command.split()], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "sklearn", "torch"}


def test_the_demo_leaves_a_campaign_that_can_go_on_and_spares_what_is_there(run, tmp_path):
    status, out, _ = run("demo .")
    assert (status, "SIMULATED" in out) == (0, True)
    assert {"map.png", "discovery.png", "simulated_sites.csv"} < {path.name for path in (tmp_path / "run-2").iterdir()}
    assert json.loads(run("status run-2/watershed.wn --json")[1])["done"] == 60
    assert len(json.loads(run("next run-2/watershed.wn --json")[1])) == 10
