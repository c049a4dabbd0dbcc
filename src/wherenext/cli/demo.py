"""`demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def demo(folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path("wherenext-demo")) -> None:
    """Run a whole campaign on a simulated watershed."""
