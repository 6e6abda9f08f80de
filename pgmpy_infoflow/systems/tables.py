"""Accepting the tables that users already have."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InfoFlowError

if TYPE_CHECKING:
    from dask.dataframe import DataFrame


def as_table(data: object) -> pd.DataFrame | DataFrame:
    """A pandas or Dask DataFrame as it is, and a Polars or Arrow table in pandas."""
    if isinstance(data, pd.DataFrame) or (hasattr(data, "dask") and getattr(data, "ndim", 0) == 2):
        return data
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        raise InfoFlowError("the data are a lazy table; call collect() on it first")
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        import pyarrow as pa

        table = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
        for place, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type):  # Older Arrow converts only signed codes.
                signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
                table = table.set_column(place, field.name, table[place].cast(signed))
        return table.to_pandas(date_as_object=False)
    raise InfoFlowError(
        "the data must be a pandas or Dask DataFrame, or a Polars or Arrow table, not "
        f"{type(data).__name__}. Use read_table for a file, or TimeSeries.from_arrays for arrays."
    )
