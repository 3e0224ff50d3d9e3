"""CSV that is safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^\s*[-+=@]|^[\t\r]"
_HARMLESS = r"^[-+]+$|^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"


def as_csv(table: pl.DataFrame, header: bool) -> bytes:
    """Text that would run as a formula gets an apostrophe before it. Numbers stay as they are."""
    names = _defused(pl.Series(table.columns)).to_frame().transpose()
    cells = pl.DataFrame([_defused(c) if c.dtype == pl.String else c for c in table])
    parts = [names, cells] if header else [cells]
    return "".join(part.write_csv(include_header=False) for part in parts).encode()


def _defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(_HARMLESS), text).alias(text.name)
