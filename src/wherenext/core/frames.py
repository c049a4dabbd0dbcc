"""Tables as plain data. Nothing here loads pandas."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """A table's rows, with None for a gap."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
