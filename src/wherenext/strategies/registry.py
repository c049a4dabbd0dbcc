"""Strategies by name. Each is imported only when it is used."""

import inspect
import sys
from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

from wherenext.core.errors import WherenextError, require_extra
from wherenext.strategies.protocol import Strategy

StrategyChoice: TypeAlias = str | type[Strategy]

BUILT_IN = {
    "auto": "bayes.auto:Auto",
    "random": "baselines:Random",
    "spread": "baselines:Spread",
    "neighbours": "baselines:Neighbours",
    "nearest-source": "baselines:NearestSource",
    "owl": "owl.variants:Owl",
    "owl-greedy": "owl.variants:OwlGreedy",
    "owl-al": "owl.variants:OwlAl",
    "owl-ucb": "owl.variants:OwlUcb",
    "owl-oml": "owl.variants:OwlOml",
    "owl-aml": "owl.variants:OwlAml",
    "prithvi": "owl.variants:Prithvi",
    "diffvas": "survey.strategy:Diffvas",
    "e2evas": "survey.strategy:E2evas",
    "mps-vas": "survey.strategy:MpsVas",
}
IN_A_SURVEY = {"auto": "survey.strategy:SurveyAuto"} | {
    name: BUILT_IN[name] for name in ("diffvas", "e2evas", "mps-vas", "random", "spread", "neighbours")
}


def strategy_class(choice: StrategyChoice, survey: bool = False) -> type[Strategy]:
    """The class for a built-in name, for `module:Class`, or for a class itself. Only ever for what a user typed."""
    found: object = choice
    if isinstance(choice, str) and ":" in choice:
        found = _imported(choice)
    elif isinstance(choice, str):
        known = IN_A_SURVEY if survey else BUILT_IN
        if strategy_name(choice) not in known:
            raise WherenextError(
                f"There is no strategy '{choice}'{' for a survey' * survey}. Choose from {', '.join(known)}, "
                "or give module:Class."
            )
        module, name = known[strategy_name(choice)].split(":")
        if module.startswith("owl"):
            require_extra("deep", f"The strategy {choice}", "torch", "safetensors")
        found = getattr(import_module(f"wherenext.strategies.{module}"), name)
    if not (isinstance(found, type) and issubclass(found, Strategy)):
        raise WherenextError(f"{choice} is not a strategy. Give a name, or a subclass of wherenext.Strategy.")
    if inspect.isabstract(found):
        raise WherenextError(f"{found.__name__} has no method score, which every strategy needs.")
    return found


def labelled(choices: Iterable[StrategyChoice]) -> dict[str, StrategyChoice]:
    """Entrants in a race, by name. A user's class goes without its module, unless another has the same name."""
    named = {strategy_name(choice): choice for choice in choices}
    short = Counter(name.rpartition(":")[2] for name in {*named, "random"})
    return {own if short[own := name.rpartition(":")[2]] == 1 else name: choice for name, choice in named.items()}


def strategy_name(choice: StrategyChoice) -> str:
    """The name under which a choice is stored."""
    if not isinstance(choice, str):
        name = f"{strategy_class(choice).__module__}:{choice.__qualname__}"
        return next((known for known, path in BUILT_IN.items() if name == f"wherenext.strategies.{path}"), name)
    return choice if ":" in choice else choice.strip().lower().replace("_", "-").replace("neighbors", "neighbours")


def _imported(path: str) -> object:
    module, name = path.rsplit(":", 1)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(import_module(module.removesuffix(".py")), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise WherenextError(
            f"The strategy {path} cannot be loaded ({error}). Its module must be installed, or in this folder."
        ) from error
