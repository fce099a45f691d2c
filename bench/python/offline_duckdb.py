"""DuckDB that never downloads an extension."""

from importlib.resources import files

import duckdb


def connect():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return connection


def connect_to_postgres(**urls):
    """Attaches each database under its keyword."""
    connection = connect()
    folder = files("duckdb_extension_postgres_scanner") / "extensions" / f"v{duckdb.__version__}"
    connection.load_extension(str(folder / "postgres_scanner.duckdb_extension"))
    for name, url in urls.items():
        connection.execute(f"attach '{url}' as {name} (type postgres)")
    return connection
