"""`presets`."""

from dataclasses import asdict

from wherenext.cli import options as shared
from wherenext.cli.output import print_json, say


def presets(json: shared.Json = False) -> None:
    """List the named targets, with their dates and sources."""
    from wherenext.core.target.presets import BUILT_IN, VARIABLE, presets

    if json:
        print_json([asdict(preset) for preset in presets().values()])
        return
    for preset in presets().values():
        lines = (preset.about, preset.target, ", ".join(filter(None, (preset.source, preset.date))))
        say(preset.name, *(f"  {line}" for line in lines if line), "")
    say(f"To add or change presets, copy {BUILT_IN}, and name the copy in the environment variable {VARIABLE}.")
