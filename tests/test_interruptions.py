"""Commands are killed at random moments."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.simulated import campaign_on, field
from tests.surveys import GRID, model, options, scenes
from wherenext import Campaign

ROUNDS = """
import sys
from wherenext import Campaign

campaign = Campaign.open(sys.argv[1])
while True:
    picks = campaign.pending()
    picks = picks if len(picks) else campaign.suggest(5)
    campaign.record(picks[["site_id"]].assign(result=20))
    print(campaign.status()["done"], flush=True)
"""
TRAINING = """
import json, sys
from wherenext.core.progress import reporting
from wherenext.training.scenes import train_scenes
from wherenext.training.survey import stages

stages.SAVE_EVERY_S = 0
with reporting(lambda items, label, total: (label.startswith("Training") and print(label, flush=True)) or items):
    train_scenes(**json.loads(sys.argv[1]))
"""


def killed(script, argument, after_s):
    """What a script has printed, when it is killed so long after its first line."""
    with subprocess.Popen([sys.executable, "-c", script, argument], stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        time.sleep(after_s)
        process.kill()
        return [first, *process.stdout]


def test_a_killed_round_is_stored_whole_or_not_at_all(tmp_path):
    campaign_on(field(2000), path := tmp_path / "c.wn", budget=2000, strategy="random")
    for after_s in np.random.default_rng(0).uniform(0, 0.2, 6):
        confirmed = int(killed(ROUNDS, path, after_s)[-1])
        status = (campaign := Campaign.open(path)).status()
        assert status["done"] in (confirmed, confirmed + 5)
        assert status["pending"] in (0, 5)
        assert (len(campaign.results()), len(campaign.pending())) == (status["done"], status["pending"])


@pytest.mark.parametrize("after_s", [0.01, 0.08])
def test_killed_training_goes_on_to_the_same_model(tmp_path_factory, tmp_path, after_s):
    from wherenext.training.scenes import train_scenes

    given = {"data": str(scenes(tmp_path_factory)), "output": str(tmp_path), "strategy": "e2evas", "grid": GRID}
    given["options"] = options(tmp_path_factory, "e2evas")
    assert killed(TRAINING, json.dumps(given), after_s)[0].startswith("Training")
    train_scenes(**given)
    unbroken = model(tmp_path_factory, "e2evas")
    assert (tmp_path / "model.safetensors").read_bytes() == (unbroken / "model.safetensors").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there")
def test_ctrl_c_ends_a_command_without_a_traceback(tmp_path):
    field().to_csv(tmp_path / "known.csv", index=False)
    words = [
        "replay",
        "known.csv",
        "--target",
        "result>10",
        "--budget",
        "100",
        "--seeds",
        "1000",
        "--scheduler",
        "none",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "wherenext", *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
