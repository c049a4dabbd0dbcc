import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.simulated import campaign_on, field, results
from wherenext import Campaign, WherenextError
from wherenext.storage import file as storage

TABLE = field(400)


@pytest.fixture
def path(tmp_path):
    campaign_on(TABLE, tmp_path / "c.wn", strategy="random", budget=400)
    return tmp_path / "c.wn"


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def start(path, work):
    """A process that opens the campaign, says so, and does `work` once it is told to."""
    script = (
        f"import sys, pandas, wherenext; c = wherenext.Campaign.open(sys.argv[1]); print(flush=True); input()\n{work}"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    process.stdout.readline()
    return process


def go(process):
    process.stdin.write("\n")
    process.stdin.flush()


def test_two_processes_never_hand_out_the_same_site(path):
    processes = [start(path, "for _ in range(15): print(*c.suggest(3).site_id)") for _ in range(2)]
    for process in processes:
        go(process)
    picks = [site for process in processes for site in process.communicate()[0].split()]
    assert len(picks) == len(set(picks)) == Campaign.open(path).status()["pending"] == 90
    assert [file.name for file in path.parent.iterdir()] == ["c.wn"]


def test_a_process_that_dies_in_the_middle_of_a_write_leaves_none_of_it(path):
    work = (
        "import os, wherenext.storage.file as file\n"
        "file._in_parts = lambda *_: os._exit(9)\n"
        "c.record(pandas.DataFrame({'site_id': ['S001'], 'result': [50]}))"
    )
    process = start(path, work)
    process.communicate("\n")
    assert process.returncode == 9
    assert Campaign.open(path).log()["kind"].tolist() == ["create"]
    assert Campaign.open(path).record(results(S001=5))["misses"] == 1


def test_a_full_disk_is_named_and_changes_nothing(path, monkeypatch):
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    campaign, before = Campaign.open(path), path.read_bytes()
    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(WherenextError, match="disk is full"):
        campaign.record(TABLE[["site_id", "result"]])
    assert path.read_bytes() == before
    assert campaign.results().empty


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_bytes(b""), "not a campaign"),
        (lambda path: path.write_text("site_id,lon,lat\n" * 20), "not a campaign"),
        (lambda path: run_sql(path, "PRAGMA application_id = 7"), "not a campaign"),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "Upgrade wherenext"),
        (lambda path: run_sql(path, "UPDATE frames SET parquet = x'00'"), "damaged"),
        (lambda path: run_sql(path, "UPDATE log SET body = '{\"concepts\": 3}'"), "damaged"),
        (lambda path: run_sql(path, "DELETE FROM log"), "damaged"),
    ],
)
def test_a_spoilt_foreign_or_newer_file_is_refused_and_left_alone(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(WherenextError, match=message):
        Campaign.open(path).suggest(1)
    assert path.read_bytes() == before


def test_opening_a_missing_file_does_not_make_it(tmp_path):
    with pytest.raises(WherenextError, match="There is no campaign"):
        Campaign.open(tmp_path / "c.wn")
    assert not list(tmp_path.iterdir())


def test_an_older_format_goes_through_each_migration_once(path, monkeypatch):
    monkeypatch.setattr(storage, "FORMAT_VERSION", 2)
    monkeypatch.setitem(storage.MIGRATIONS, 1, lambda database: database.execute("CREATE TABLE added (x)"))
    assert len(Campaign.open(path).suggest(2)) == 2
    assert run_sql(path, "PRAGMA user_version") == [(2,)]
    assert run_sql(path, "SELECT * FROM added") == []


def test_tables_larger_than_one_cell_come_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_PART_BYTES", 1000)
    campaign_on(TABLE, tmp_path / "c.wn", strategy="random")
    assert Campaign.open(tmp_path / "c.wn").concepts()["driver"].tolist() == TABLE["driver"].tolist()
