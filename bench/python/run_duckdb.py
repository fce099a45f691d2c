from offline_duckdb import connect_to_postgres
from request import request as job

table = job.source.table
connection = connect_to_postgres(source=job.source.address.url, target=job.target.url)
# Its guide to tuning workloads advises this for large imports and exports.
connection.execute(f"set threads = {job.streams}; set preserve_insertion_order = false")
rows = f"from source.{table}" if job.route.from_ == "postgres" else f"from '{job.input}/*.{job.route.from_}'"
if job.route.to == "postgres":
    connection.execute(f"create table target.{table} as {rows}")
else:
    connection.execute(f"copy ({rows}) to '{job.output}' (format {job.route.to}, per_thread_output)")
