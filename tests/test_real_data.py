import io
import subprocess
import sys

import pandas as pd


def test_ten_rounds_of_separate_processes_find_michigans_hotspots(real_data, tmp_path):
    def run(*command):
        command = [sys.executable, "-m", "wherenext", *map(str, command)]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    table = pd.read_csv(path := real_data / "sites" / "pfos_michigan_rivers.csv")
    assert "result" in run("init", "c.wn", "--sites", path, "--target", "result > 12", "--budget", 100)
    for _ in range(10):
        picks = pd.read_json(io.StringIO(run("next", "c.wn", "--json")))
        table.merge(picks["site_id"])[["site_id", "result"]].to_csv(tmp_path / "lab.csv", index=False)
        run("record", "c.wn", "lab.csv")
    status = pd.read_json(io.StringIO(run("status", "c.wn", "--json")), typ="series")
    assert status["done"] == 100
    assert status["finds"] > 2 * 100 * (pd.to_numeric(table["result"], errors="coerce") > 12).mean()
