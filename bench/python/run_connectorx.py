from contextlib import nullcontext

import connectorx
from request import request as job
from streams import export_ranges

BATCH_ROWS = 100_000


def open_batches(query):
    return nullcontext(
        connectorx.read_sql(job.source.address.url, query, return_type="arrow_stream", batch_size=BATCH_ROWS)
    )


export_ranges(job.source, job.output, open_batches)
