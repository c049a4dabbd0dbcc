import json

import numpy as np
import pytest

from tests.geodata import write_raster
from wherenext import Campaign, WherenextError, read_settings
from wherenext.cli.main import main

SETTINGS = """
target = "result > 1"
budget = 20
area = "gis/wet.tif"
avoid = "gis/wet.tif,below=10"

[[layer]]
kind = "values"
path = "gis/wet.tif"
radius = [60, "0.3km"]
"""


def test_paths_are_taken_from_the_files_folder_and_options_overrule_it(tmp_path, capsys):
    (tmp_path / "gis").mkdir()
    write_raster(tmp_path / "gis/wet.tif", np.tile(np.arange(20.0), (20, 1)))
    (tmp_path / "s.toml").write_text(SETTINGS, "utf-8-sig", newline="\r\n")
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path / "c.wn"), "--settings", str(tmp_path / "s.toml"), "--budget", "5", "--json"])
    assert json.loads(capsys.readouterr().out).items() >= {"budget": 5, "sites": 200}.items()
    concepts = Campaign.create(None, **read_settings(tmp_path / "s.toml")).concepts()
    assert list(concepts) == ["site_id", "wet", "wet_mean_60m", "wet_mean_300m"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("bugdet = 5", "no setting 'bugdet'. Did you mean budget"),
        (r'sites = "C:\data\sites.csv"', "Windows path in single"),
        ("sites = 5", "must be a path"),
        ('layers = [{path = "a.tif"}]', "kind will not do"),
        ('strategy = "mine:Own"', "only with --strategy"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, said):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(WherenextError, match=rf"s\.toml.*{said}"):
        read_settings(tmp_path / "s.toml")
