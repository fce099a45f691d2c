from contextlib import contextmanager
from glob import glob

import pyarrow
import pyarrow.parquet
from adbc_driver_postgresql import dbapi
from request import request as job
from streams import export_ranges, in_parallel


@contextmanager
def open_cursor(address):
    with dbapi.connect(address.url, autocommit=True) as connection, connection.cursor() as cursor:
        yield cursor


@contextmanager
def open_batches(query):
    with open_cursor(job.source.address) as cursor:
        cursor.execute(query)
        yield cursor.fetch_record_batch()


def ingest(path):
    file = pyarrow.parquet.ParquetFile(path)
    batches = pyarrow.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
    with open_cursor(job.target) as cursor:
        cursor.adbc_ingest(job.source.table, batches, mode="append")


if job.route.to == "parquet":
    export_ranges(job.source, job.output, open_batches)
else:
    paths = glob(f"{job.input}/*")
    with open_cursor(job.target) as cursor:
        cursor.adbc_ingest(job.source.table, pyarrow.parquet.read_schema(paths[0]).empty_table(), mode="create")
    in_parallel(ingest, paths)
