"""The databases that run exported queries, behind one interface.

PostgreSQL's tests need LEARNER_TEST_POSTGRES, a connection string such as "host=/tmp/sockets
user=postgres"; they make only temporary tables. Spark's need pyspark and LEARNER_TEST_SPARK=1.
"""

import atexit
import datetime
import os
import sqlite3
import tempfile
from functools import cache

import duckdb
import pyarrow as pa
import pytest

from learner.exports import DIALECTS

NEEDS = {"postgresql": "LEARNER_TEST_POSTGRES", "spark": "LEARNER_TEST_SPARK"}


def each(*dialects):
    """Run a test on these databases, or on all, as its argument `database`."""
    cases = [
        pytest.param(
            DATABASES[name],
            id=name,
            marks=[
                pytest.mark.skipif(
                    name in NEEDS and not os.environ.get(NEEDS[name]),
                    reason=f"needs {NEEDS.get(name)}",
                ),
                pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
            ],
        )
        for name in dialects or DIALECTS
    ]
    return pytest.mark.parametrize("database", cases)


class Database:
    def quote(self, name):
        return DIALECTS[self.dialect].identifier(name)

    def score(self, model, table, **options):
        """The names and rows that a model's query gives on an Arrow table or a dict of columns."""
        self.store(pa.table(table))
        return self.run(model.to_sql(dialect=self.dialect, **options))

    def predict(self, model, table):
        return [row[-1] for row in self.score(model, table)[1]]

    def run(self, query):
        cursor = self.connection().execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


class SQLite(Database):
    dialect = "sqlite"

    @staticmethod
    @cache
    def connection():
        connection = sqlite3.connect(":memory:")
        atexit.register(connection.close)
        return connection

    def store(self, table, name="t"):
        self.store_values(table.to_pydict(), name)

    def store_values(self, columns, name="t", types=""):
        """Times are stored as ISO text."""
        database, name = self.connection(), self.quote(name)
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(
            f"CREATE TABLE {name} ({', '.join(f'{self.quote(k)} {types}' for k in columns)})"
        )
        times = datetime.date, datetime.time, datetime.timedelta
        rows = zip(*columns.values(), strict=True)
        database.executemany(
            f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})",
            [[str(v) if isinstance(v, times) else v for v in row] for row in rows],
        )

    def set_zone(self, zone):
        """SQLite has none."""


class DuckDB(Database):
    dialect = "duckdb"

    @staticmethod
    @cache
    def connection():
        return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

    def store(self, table, name="t"):
        self.connection().register("given", table)
        self.connection().execute(f"CREATE OR REPLACE TABLE {self.quote(name)} AS FROM given")

    def run(self, query):
        found = pa.table(self.connection().sql(query))
        return found.column_names, _rows(found)

    def set_zone(self, zone):
        self.connection().execute(f"SET timezone = '{zone}'")


class PostgreSQL(Database):
    dialect = "postgresql"

    @staticmethod
    @cache
    def connection():
        import psycopg

        connection = psycopg.connect(
            os.environ[NEEDS["postgresql"]], autocommit=True, prepare_threshold=None
        )
        atexit.register(connection.close)
        return connection

    def store(self, table, name="t"):
        database, name = self.connection(), self.quote(name)
        columns = ", ".join(f"{self.quote(f.name)} {self._type(f.type)}" for f in table.schema)
        database.execute(f"DROP TABLE IF EXISTS pg_temp.{name}")
        database.execute(f"CREATE TEMPORARY TABLE {name} ({columns})")
        with database.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in _rows(table):
                copy.write_row(row)

    def _type(self, kind):
        if pa.types.is_timestamp(kind):
            return "timestamptz" if kind.tz else "timestamp"
        names = {"double": "float8", "float": "real", "int64": "bigint", "bool": "boolean"}
        names |= {"date32": "date", "duration": "interval", "time64": "time"}
        return names.get(str(kind).partition("[")[0], "text")

    def set_zone(self, zone):
        self.connection().execute(f"SET timezone = '{zone}'")


class Spark(Database):
    dialect = "spark"

    @staticmethod
    @cache
    def connection():
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.sql.session.timeZone": "UTC",
            "spark.log.level": "OFF",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": tempfile.mkdtemp(),
        }
        return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def store(self, table, name="t"):
        from pyspark.sql.pandas.types import from_arrow_schema

        schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
        self.connection().createDataFrame(table, schema).createOrReplaceTempView(self.quote(name))

    def run(self, query):
        frame = self.connection().sql(query)
        return frame.columns, list(map(tuple, frame.collect()))

    def set_zone(self, zone):
        self.connection().conf.set("spark.sql.session.timeZone", zone)


def _rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


SQLITE, DUCKDB = SQLite(), DuckDB()
DATABASES = {database.dialect: database for database in (SQLITE, DUCKDB, PostgreSQL(), Spark())}
