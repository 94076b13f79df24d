"""`pg_dump | psql -1`, stopped half-way, commits nothing."""

import shlex

from ..checks import expect, expect_equal, happens
from ..namespace import Namespace
from ..paths import DRAINIT
from ..runner import tests_in
from ..sandbox import Sandbox
from .servers import POSTGRESQL

# With one column, a dump that is cut anywhere is still valid, so nothing but the init can prevent the commit.
# Its 30 MB are more than the pipe and the sockets hold.
SOURCE = "CREATE UNLOGGED TABLE orders AS SELECT rpad(generate_series(1, 60000)::text, 500) AS n"
# The copy waits at one row, until the file `release` exists.
TARGET = """
CREATE FUNCTION hold() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
    RAISE LOG 'half-way';
    WHILE pg_stat_file('../release', true) IS NULL LOOP PERFORM pg_sleep(0.02); END LOOP;
    RETURN true;
END $$;
CREATE TABLE orders (n text CHECK (rtrim(n) <> '1000' OR public.hold()))
"""
COPY = "pg_dump --data-only postgres | psql --single-transaction -v ON_ERROR_STOP=1 --file - target"


def test_pg_dump_into_psql(box: Sandbox) -> None:
    def sql(database: str, text: str) -> str:
        return box.run(["psql", "-qAt", "--command", text, database]).strip()

    box.env |= {"PGHOST": "127.0.0.1", "PGUSER": "postgres", "DRAINIT_DRAIN": "0"}
    box.run(["sh", "-c", POSTGRESQL.setup])
    database = Namespace(box, shlex.split(POSTGRESQL.command))
    database.wait_for("ready to accept connections")
    sql("postgres", SOURCE)
    sql("postgres", "CREATE DATABASE target")
    sql("target", TARGET)

    container = Namespace(box, [DRAINIT, "--", "sh", "-c", COPY])
    container.wait_for("LOG:  half-way")
    container.send("TERM")
    box.wait_for("^pg_dump: terminated by user")
    # An init that lets the reader see the end of its input is still waiting for it here.
    happens(container.ended, 3)
    box.write("release", "")
    expect(container.exit_code() != 0, "the copy reported success")
    # The lock waits for the copy's transaction to end, one way or the other.
    expect_equal(sql("target", "LOCK orders; SELECT count(*) FROM orders"), "0", "rows committed")
    database.send("INT")
    database.exit_code()


TESTS = tests_in("launchers", globals())
