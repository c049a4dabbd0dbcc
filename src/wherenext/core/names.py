"""Names as people write them, reduced to what identifies them."""

import re
import unicodedata


def key(name: str) -> str:
    """A name without its case, spaces and punctuation.

    >>> key(" Site_ID "), key("PFOS (µg/L)")
    ('siteid', 'pfosugl')
    """
    return re.sub(r"[\W_]+", "", folded(name))


def folded(text: str) -> str:
    """Text in lower case, with one spelling for micro and for superscripts."""
    return unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")


def words(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> words("SampleType (R, B)")
    ['sample', 'type', 'r', 'b']
    """
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))
