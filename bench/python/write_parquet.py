"""Writes the rows of each query to a Parquet file, with pyarrow's default settings."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
from offline_duckdb import connect_to_postgres
from request import request

ROW_GROUP_ROWS = 128 * 1024


def write(index, query):
    connection = connect_to_postgres(source=request.url)
    batches = connection.execute("from postgres_query('source', ?)", [query]).to_arrow_reader(ROW_GROUP_ROWS)
    with pyarrow.parquet.ParquetWriter(f"{request.folder}/part-{index}.parquet", batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


with ThreadPoolExecutor() as pool:
    list(pool.map(write, range(len(request.queries)), request.queries))
