"""What laboratories write in and beside a result, and what it means."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from wherenext.core.names import folded
from wherenext.core.units import known_unit
from wherenext.readers.tables import MISSING

# Marks are bits, so that a cell, its qualifiers and its flags add up.
NON_DETECT, AT_DETECTION, AT_REPORTING, TRACE, PRESENT, ABOVE, REJECTED, NOTHING, ESTIMATE, LETTER_K, YES_NO, UNREAD = (
    1 << bit for bit in range(12)
)
_NAMED = {"detected": 0, "non-detect": NON_DETECT, "present": PRESENT, "above": ABOVE, "rejected": REJECTED}

_DETECTION = (
    r"(?:the )?(?:m?dl|lod|edl|(?:method |instrument )?detect(?:ion|able)(?: limits?| level)?|limit of detection)"
)
_REPORTING = (
    r"(?:the )?(?:[ml]?rl|rdl|lor|l?loq|[pm]?ql|(?:minimum |method |lower |practical )?"
    r"(?:report(?:ing|able)|quanti(?:fic|t)ation)(?: limits?| level)?|limit of (?:reporting|quanti(?:fic|t)ation))"
)
_BELOW = r"(?:<=? ?|b ?|below |less than |lt |under |(?:nd|not detected) (?:at|<) ?)"
_PHRASES = [
    (rf"{_BELOW}{_DETECTION}", NON_DETECT | AT_DETECTION),
    (rf"{_BELOW}{_REPORTING}", NON_DETECT | AT_REPORTING),
    (
        r"n ?d|nd ?<|< ?nd|no[nt]? ?detect(?:ed|s|able|ion)?|none detected|undetect(?:ed|able)|not (?:present|found)|"
        r"absent|absence|negative|neg|<=?|lt|less than|below|left censored|n n|"
        r"< ?(?:bg|nwg|l[dqc]|[es]ql|crql)|(?:below|less than) detection (?:or )?quanti\w+ limits?",
        NON_DETECT,
    ),
    (rf"(?:present|detected)(?: but)? {_BELOW}{_REPORTING}|(?:detected|present)(?: but)? not quantified|dnq|tr|trace|"
     r"between inst detect and quant limit", TRACE),
    (r"present|presence|detect(?:ed)?|positive|pos|found", PRESENT),
    (r">=? ?(?:u?ql|u?loq|range)?|gt|greater than|tntc|too numerous to count|over ?range|"
     r"(?:present )?above (?:the )?(?:upper )?(?:quanti(?:fic|t)ation|operating|range).*", ABOVE),
    (r"#{2,}|\*{2,}|#(?:value|ref|div 0|num)!|rej(?:ect(?:ed)?)?|void(?:ed)?|invalid(?:ated)?|fail(?:ed|ure)?|"
     r"(?:analysis|qc|lab) (?:failed|failure|error)|failed (?:analysis|qc)|cancell?ed|"
     r"(?:sample |bottle )?(?:lost|broken|rejected|voided)|"
     r"err(?:or)?|nq|not quantified|unusable|do not (?:use|report)|dnr|systematic contamination|"
     r"insufficient(?: sample| volume)?", REJECTED),
    (r"n ?[asrtm]|not (?:sampled|analy[sz]ed|reported|tested|measured|available|applicable|collected)|"
     r"no (?:sample|data|result)|pending|tbd|dry|missing|-9{3,5}(?: 0+)?", NOTHING),
]  # fmt: skip
_NUMBER = re.compile(r"(\D*?)([-+−]?[.,]?\d(?:[\d.,]|[ \u00a0\u202f'’](?=\d{3}\b))*(?:[eE][-+]?\d+)?)(.*)", re.DOTALL)
_FLAGS_IN_A_CELL = re.compile(r"(?:(?:[ujbhedkirqxn]{1,4}|cn|est|estimated)\b|[*+~=,;. -])*")
_CODE = re.compile(r"[a-z]{1,2}\d*|[^aeio]{3,4}|[ujbhdkier]{3,4}|empc|est")
YES, NO = ("yes", "y", "true", "t", "1", "x"), ("no", "n", "false", "f", "0")
VOIDED = ("void", "voided", "reject", "rejected", "r", "invalid", "exclude", "excluded")


class Cell(NamedTuple):
    marks: int
    number: str = ""
    unit: str = ""


def read_cell(text: str, codes: Mapping[str, str]) -> Cell:
    """Take apart a result that is more than a number.

    >>> read_cell("ND (0.2)", {}) == read_cell("0.2 U", {}) == Cell(NON_DETECT, "0.2")
    True
    """
    if text.lower() in MISSING:
        return Cell(NOTHING)
    if len(text) > 100:
        return Cell(UNREAD)
    if marks := phrase(text):
        return Cell(marks)
    if text.lower() in (*YES[:3], *NO[:3]):
        return Cell(YES_NO, str(int(text.lower() in YES)))
    parts = _NUMBER.fullmatch(text)
    before, number, after = (parts[1], parts[2], parts[3].strip(" )]")) if parts else (text, "", "")
    unit = ""
    for end in range(len(pieces := after.split()), 0, -1):
        if known_unit(" ".join(pieces[:end])):
            unit, after = " ".join(pieces[:end]), " ".join(pieces[end:])
            break
    marks = _beside(before, codes) | _beside(after, codes)
    return Cell(marks, number, unit) if number or marks & (NON_DETECT | REJECTED) else Cell(UNREAD)


def _beside(text: str, codes: Mapping[str, str]) -> int:
    """The marks before or after the number in a cell."""
    if marks := phrase(text):
        return marks
    sign, rest = re.fullmatch(r"(nd\b|[<>]?)(.*)", _plain(text)).groups()  # type: ignore[union-attr]
    return phrase(sign) | read_qualifier(rest, codes) if _FLAGS_IN_A_CELL.fullmatch(rest) else UNREAD


def phrase(text: str) -> int:
    """The marks that a whole phrase stands for, or 0."""
    spelt = _plain(text)
    return next((marks for pattern, marks in _PHRASES if re.fullmatch(pattern, spelt)), 0) if len(spelt) < 100 else 0


def _plain(text: str) -> str:
    spelt = folded(text).replace("≤", "<=").replace("≥", ">=").replace("&lt;", "<").replace("&gt;", ">")
    spelt = re.sub(r"^\*(?=[a-z])", "", spelt)
    return " ".join(re.sub(r"[_./(),:@\[\]]|(?<=[a-z])-(?=[a-z])", " ", spelt).split())


def read_qualifier(text: str, codes: Mapping[str, str]) -> int:
    """The marks in a qualifier, a remark or a detection condition. Most letters change nothing.

    >>> read_qualifier("U *+ cn", {}) == read_qualifier("Not Detected", {}) == NON_DETECT
    True
    """
    if text.lower() in codes:
        return _NAMED[codes[text.lower()]]
    if (marks := phrase(text)) or len(text) > 300:
        return marks & ~NOTHING
    pieces = re.split(r"[,;|]|\s-\s", text)
    if len(pieces) > 1:
        for piece in pieces:
            marks |= read_qualifier(piece, codes)
        return marks
    tokens = re.findall(r"[<>]|[^\W\d_]+\d*", re.sub(r"\b[ud]/s\b", "", folded(text)))
    if not all(token in codes or _CODE.fullmatch(token) or phrase(token) for token in tokens):
        # A sentence, in which a lone letter is no code.
        opening = re.match(r"nd\b|(?:(?:analyte|compound|result) (?:was |is )?)?(?:not |non ?)detect", _plain(text))
        return read_comment(text) & REJECTED | (NON_DETECT if opening else 0)
    for token in tokens:
        marks |= _NAMED[codes[token]] if token in codes else _letters(token)
    return marks


def _letters(token: str) -> int:
    if re.fullmatch(r"[jbhu]*r[jbhu]*", token) and token not in ("hr", "rh"):
        return REJECTED
    if re.fullmatch(r"[jbhdqkm]*u[jbhdlqxkmi]*\d?", token):
        return NON_DETECT
    if re.fullmatch(r"[jbhdkie]+", token):
        return (ESTIMATE if "j" in token else 0) | (LETTER_K if "k" in token else 0)
    return phrase(token) & ~(NOTHING | PRESENT) if token not in ("tr", "err", "neg") else 0


def read_comment(text: str) -> int:
    """What a comment says outright: that the result is rejected, or a non-detect."""
    spelt = _plain(text[:500])
    if re.search(
        r"(?:^(?!\w+ (?:the |a )?(?:first|second|earlier|previous|under|near|at|beside|bottle)\b)|"
        r"\b(?:result|sample|data|analysis|value)s? (?:is |was |were )?)(?:rejected|voided|void)\b",
        spelt,
    ):
        return REJECTED
    return NON_DETECT if re.search(r"\b(?:non ?detect|not detected|below detection)", spelt) else 0
