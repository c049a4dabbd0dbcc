"""From the text of a target to its rules. The text is taken apart and never run."""

import math
import re
from itertools import pairwise

from wherenext.core.analytes import cas_number, identify
from wherenext.core.errors import WherenextError
from wherenext.core.headings import split_unit
from wherenext.core.measurements import RESULT
from wherenext.core.names import key
from wherenext.core.target.presets import preset_named
from wherenext.core.target.rules import Comparison, Joined, Membership, Negation, Presence, Rule
from wherenext.core.target.samples import Quantity
from wherenext.core.units import known_unit, with_form

MOST_CHARACTERS = 10_000
MOST_DEPTH = 30

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_QUOTED = r"\"[^\"]*\"|`[^`]*`|(?<![\w'])'[^']*'(?!\w)"
_SPELLINGS = str.maketrans(
    {"≥": ">=", "≤": "<=", "≠": "!=", "−": "-", "×": "*", "“": '"', "”": '"', "‘": "'", "’": "'"}
)
_NAME = re.compile(r"(?!.*(?:__|\(\)|\.\w+\())[^\W_][\w ,:.'/%#()\[\]-]*")
_BARE_NAME = re.compile(r"[^\W_][\w.:,'-]*(?: [^\W\d_][\w.:'-]*)*")

Terms = list[tuple[float, str, str]]


class Unclear(WherenextError):
    """A fault in part of a target."""


def parse_rule(text: str, depth: int = 0) -> tuple[Rule, str]:
    """The rule, and its text with every preset written out."""
    if depth > MOST_DEPTH:
        raise Unclear(f"it is nested more than {MOST_DEPTH} deep, which is the limit")
    text = " ".join(text.translate(_SPELLINGS).split())
    if not text:
        raise Unclear("a condition is missing")
    for word, pattern in (("or", r"(?<![\w-])or(?![\w-])|\|\|?"), ("and", r"(?<![\w-])and(?![\w-])|&&?")):
        pieces = _split(text, pattern)[::2]
        if len(pieces) > 1:
            parts = [parse_rule(piece, depth + 1) for piece in pieces]
            texts = [f"({text})" if len(_split(text, r"\b(?:or|and)\b")) > 1 else text for _, text in parts]
            return Joined(tuple(rule for rule, _ in parts), word == "and"), f" {word} ".join(texts)
    if negated := re.fullmatch(r"not(?=[ (])(.+)", text, re.IGNORECASE):
        rule, inner = parse_rule(negated[1], depth + 1)
        return Negation(rule), f"not ({inner})"
    if _bracketed(text):
        return parse_rule(text[1:-1], depth + 1)
    if preset := preset_named(text):
        return parse_rule(preset.target, depth + 1)
    return _condition(text, depth), text


def _condition(text: str, depth: int) -> Rule:
    sides = _split(text, r"[<>=!]+")
    if len(sides) == 1:
        sides = _split(text, r"(?<= )(?:not in|in)(?= ?[(\[{])|(?<= )(?:is not|is)(?= )")
    if len(sides) == 1:
        if not re.fullmatch(_QUOTED, text) and (not _BARE_NAME.fullmatch(text) or re.fullmatch(_NUMBER, text)):
            raise Unclear(f"'{text}' is neither a comparison nor a plain name")
        return Presence((_quantity(text, "", "presence"),))
    operators = [operator.lower() for operator in sides[1::2]]
    if not all(sides):
        raise Unclear(f"'{text}' needs something on each side of {operators[0]}")
    if len(sides) == 3 and operators[0] in ("=", "==", "!=", "in", "not in", "is", "is not"):
        return _membership(sides[0], operators[0], sides[2])
    if len(sides) > 5 or not set(operators) <= {"<", "<=", ">", ">="}:
        raise Unclear(f"'{text}' is not a comparison with <, <=, > or >=")
    if len(sides) == 5 and not (_threshold(sides[0]) and operators[0][0] == operators[1][0]):
        raise Unclear(f"'{text}' holds two comparisons; join them with 'and' or 'or'")
    if len(sides) == 5 and re.fullmatch(_NUMBER, sides[0]):
        sides[0] += " " + (_threshold(sides[4]) or (0, ""))[1]
    pairs = zip(pairwise(sides[::2]), operators, strict=True)
    parts = tuple(_comparison(left.strip(), operator, right, depth) for (left, right), operator in pairs)
    return parts[0] if len(parts) == 1 else Joined(parts, every=True)


def _membership(name: str, operator: str, listing: str) -> Membership:
    if "in" in operator:
        classes = _split(listing[1:-1], ",")[::2] if _bracketed(listing) else []
    else:
        classes = [listing]
        if (amount := _threshold(listing)) and known_unit(amount[1]):
            raise Unclear("an amount is compared with <, <=, > or >=")
    if not classes or not all(re.fullmatch(rf"{_QUOTED}|[\w .:/+-]+", item) for item in classes):
        raise Unclear(f"'{listing}' is not a class, or a list of classes such as (wetland, water)")
    wanted = "not" not in operator and operator != "!="
    return Membership(_quantity(name, "", "class"), tuple(map(_unquoted, classes)), wanted)


def _comparison(left: str, operator: str, right: str, depth: int) -> Rule:
    upward, inclusive = operator[0] == ">", "=" in operator
    threshold = _threshold(right)
    flipped = _threshold(left)
    if flipped and _is_amount(flipped) and not (threshold and _is_amount(threshold)):
        left, threshold, upward = right, flipped, not upward
    if threshold is None:
        hint = " (write it with a decimal point and no commas)" if re.match(r"[\d.]+,\d", right) else ""
        raise Unclear(f"the threshold '{right}' is not a number, or a number and a unit{hint}")
    number, unit = threshold
    if counted := re.fullmatch(r"count ?\((.+)\)", left, re.IGNORECASE):
        things = tuple(_quantity(name, "", "presence") for name in _split(counted[1], ",")[::2])
        rule = Presence(things, math.ceil(number) if upward == inclusive else math.floor(number) + 1)
        return rule if upward else Negation(rule)
    terms = _sum(left, depth)
    own_units = [own for _, _, own in terms if own]
    if own_units and (unit or len(own_units) < len(terms)):
        raise Unclear("give a unit either to every term of a sum or to its threshold")
    weighted = tuple((weight, _quantity(name, own or unit, "amount")) for weight, name, own in terms)
    return Comparison(weighted, upward, inclusive, number)


def _is_amount(threshold: tuple[float, str]) -> bool:
    """Whether it is surely no name, as 11Cl-PF3OUdS is."""
    return not threshold[1] or known_unit(threshold[1]) is not None


def _threshold(text: str) -> tuple[float, str] | None:
    found = re.fullmatch(rf"({_NUMBER}) ?((?:[^\W\d_]|[%#°/])[^<>=\"`+;]*)?", text.strip())
    if not found or not math.isfinite(float(found[1])):
        return None
    unit = (found[2] or "").strip()
    return (float(found[1]), unit) if known_unit(unit) or re.fullmatch(r"[\w%#°/^.-]*(?: ?@\w+)?", unit) else None


def _sum(text: str, depth: int) -> Terms:
    if depth > MOST_DEPTH:
        raise Unclear(f"it is nested more than {MOST_DEPTH} deep, which is the limit")
    pieces = ["+", *_split(text, r"(?<![0-9][eE])\+|(?<= )-(?= )")]
    terms: Terms = []
    for sign, piece in zip(pieces[::2], pieces[1::2], strict=True):
        weight, unit = (1.0 if sign == "+" else -1.0), ""
        if before := re.fullmatch(rf"({_NUMBER}) ?\* ?(.+)", piece):
            weight, piece = weight * float(before[1]), before[2]
        operators = _split(piece, r"[*/](?= ?\(?[0-9.])")
        if len(operators) > 1:
            piece, scale = operators[0], "".join(operators[2:])
            number, unit = _threshold(scale[1:-1] if _bracketed(scale) else scale) or (0.0, "")
            if number == 0 or (unit and operators[1] == "*"):
                raise Unclear(f"'{scale}' is not a weight")
            weight = weight / number if operators[1] == "/" else weight * number
        if weight == 0 or not math.isfinite(weight):
            raise Unclear(f"the weight of {piece} must be a number other than zero")
        inner = _sum(piece[1:-1].strip(), depth + 1) if _bracketed(piece) else [(1.0, piece, "")]
        terms += [(weight * share, name, own or unit) for share, name, own in inner]
    return terms


def _quantity(text: str, unit: str, use: str) -> Quantity:
    if not re.fullmatch(_QUOTED, text):
        call = re.match(r"(?:abs|eval|exec|exp|log\d*|max|mean|min|open|sqrt|sum) ?\(", text, re.IGNORECASE)
        if call or not _NAME.fullmatch(text) or (re.fullmatch(_NUMBER, text) and not cas_number(text)):
            raise Unclear(
                f"'{text}' is not a name (put an unusual one in double quotes)" if text else "a name is missing"
            )
    name = _unquoted(text)
    if not key(name):
        raise Unclear("a name is missing")
    if use == "amount" and (headed := split_unit(name))[1] and known_unit(headed[1]):
        name, unit = headed[0], unit or headed[1]
    analyte = identify(name)
    unit = with_form(unit, analyte.form) if unit else ""
    return Quantity(RESULT if key(name) == RESULT else analyte.name, analyte.fraction, unit, use)


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _bracketed(text: str) -> bool:
    return bool(re.fullmatch(r"[(\[{]\0*[)\]}]", _masked(text)))


def _masked(text: str) -> str:
    """The text with everything inside quotation marks or brackets blanked out."""
    plain = re.sub(_QUOTED, lambda quoted: "\0" * len(quoted[0]), text)
    if '"' in plain or "`" in plain:
        raise Unclear("a quotation mark is never closed")
    depth, kept = 0, []
    for character in plain:
        depth -= character in ")]}"
        if depth < 0:
            raise Unclear("a bracket is closed that was never opened")
        kept.append("\0" if depth else character)
        depth += character in "([{"
    if depth:
        raise Unclear("a bracket is never closed")
    return "".join(kept)


def _split(text: str, pattern: str) -> list[str]:
    """Pieces and the separators between them, by turns. Nothing is split inside quotation marks or brackets."""
    pieces, start = [], 0
    for separator in re.finditer(pattern, _masked(text), re.IGNORECASE):
        pieces += [text[start : separator.start()].strip(), separator[0]]
        start = separator.end()
    return [*pieces, text[start:].strip()]
