"""Compares answers by position, across the types that engines choose for the same values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Sums of doubles depend on their order, and engines round decimals and percentiles differently.
RELATIVE_TOLERANCE = 1e-7


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return plain(column.cast(kind.value_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        # esqlake gives a list wherever a column might hold several values.
        if (pc.max(pc.list_value_length(column)).as_py() or 0) <= 1:
            return plain(pc.list_element(column, 0))
        return column
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp("us")).cast(pa.int64())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.int64())
    if pa.types.is_decimal(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float64(), safe=False)
    return column.cast(pa.large_string())


def normalize(table: pa.Table, ordered: bool) -> pa.Table:
    table = pa.table({str(index): plain(column) for index, column in enumerate(table.columns)})
    if ordered:
        return table
    return table.sort_by([(name, "ascending") for name in table.column_names])


def columns_agree(got: pa.ChunkedArray, expected: pa.ChunkedArray) -> bool:
    kinds = {got.type, expected.type}
    if pa.float64() not in kinds or not kinds <= {pa.float64(), pa.int64()}:
        return got.equals(expected)
    return np.allclose(
        got.to_numpy(), expected.to_numpy(), rtol=RELATIVE_TOLERANCE, atol=0, equal_nan=True
    )


def difference(got: pa.Table, expected: pa.Table) -> str | None:
    """None when two normalized answers agree."""
    if got.shape != expected.shape:
        return f"{got.shape} rows and columns, not {expected.shape}"
    for index, (mine, theirs) in enumerate(zip(got.columns, expected.columns)):
        if not columns_agree(mine, theirs):
            return f"column {index} is {mine[:3].to_pylist()}..., not {theirs[:3].to_pylist()}..."
    return None
