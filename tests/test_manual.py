"""The tutorials, run as they are written."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from wherenext.cli.main import app, main

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    blocks = re.findall(r'```(sh|python)(?: title="(.*?)")?\n(.*?)```', (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for language, title, text in blocks:
        if language == "python":
            Path(title or "step.py").write_text(text, "utf-8")
            sys.path.insert(0, str(Path.cwd()))
            runpy.run_path(title or "step.py")
            continue
        for program, *arguments in map(shlex.split, text.replace("\\\n", "").splitlines()):
            if program == "cd":
                monkeypatch.chdir(*arguments)
                continue
            with pytest.raises(SystemExit) as ended:
                main(arguments)
            assert (program, ended.value.code) == ("wherenext", 0), arguments


@pytest.mark.parametrize("page", ["tutorial.md", "tutorial-survey.md", "own-strategy.md"])
def test_a_tutorial_runs(page, tmp_path, monkeypatch):
    pytest.importorskip("pyvrp")
    follow(page, tmp_path, monkeypatch)


def test_the_lakes_tutorial_runs(real_data, tmp_path, monkeypatch):
    shutil.copy(real_data / "lab" / "epa_nla2022_pfas.xlsx", tmp_path / "lakes.xlsx")
    shutil.copy(real_data / "us_pfas_sources.csv", tmp_path / "sources.csv")
    rows = (real_data / "sites" / "microcystin_us_lakes.csv").read_text().splitlines()
    (tmp_path / "candidates.csv").write_text("\n".join(",".join(row.split(",")[:3]) for row in rows))
    follow("tutorial-lakes.md", tmp_path, monkeypatch)


def test_the_manual_names_every_command_and_option():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"`{name}" not in manual] == []
    options = [each.opts for command in commands.values() for each in command.params if each.opts[0].startswith("-")]
    assert {names[0] for names in options if not any(name in manual for name in names)} == set()
