"""How the papers produced each table that `evenhand reproduce` rebuilds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableSpec:
    """The method behind one table of `PAPER_TABLES`.

    Attributes:
        runs_per_row: The number of seeds in the paper's protocol.
        has_bias_audit: Whether the paper also audits each row's model.
    """

    runs_per_row: int
    has_bias_audit: bool = False


TABLE_SPECS = {
    "exist1": TableSpec(runs_per_row=5),
    "exist2": TableSpec(runs_per_row=5),
    "olid": TableSpec(runs_per_row=1, has_bias_audit=True),
}
