"""Rows of the matrix for servers that manage workers. Their own logs say what reached them."""

from dataclasses import replace

from .case import REQUEST, Case

GUNICORN = Case(
    "gunicorn", "gunicorn --config web.py web:wsgi", ready=("Booting worker(?s:.*)Booting worker",),
    told=r"Handling signal: (term|int|quit)", signals=("term",),
)
UVICORN = Case(
    "uvicorn with workers", "uvicorn --port 8080 --workers 2 web:asgi", codes=(0,),
    ready=("startup complete(?s:.*)startup complete",), told=r"Received SIG(\w+)",
    cleaned="Stopping parent process", then=("^app cleaned up",),
)
NGINX = Case(
    "nginx", "nginx -e stderr -p . -c nginx.conf", backend=True, codes=(0,),
    ready=(r"start worker process \d(?s:.*)start worker process \d",),
    told=r"\(SIG(QUIT|TERM|INT)\) received", signals=("QUIT",), cleaned=r"exited with code 0(?s:.*): exit$",
)
PHP_FPM = Case(
    "php-fpm", "php-fpm8.2 --nodaemonize --fpm-config php-fpm.conf", codes=(0,), ready=("ready to handle",),
    client="SCRIPT_FILENAME=$SANDBOX/held.php REQUEST_METHOD=GET cgi-fcgi -bind -connect 127.0.0.1:8080",
    told="NOTICE: (Finishing|Terminating)", signals=("Finishing",), cleaned="bye-bye",
)
UNICORN = Case(
    "unicorn", "unicorn --config-file unicorn.rb", codes=(0,), ready=("worker=0 ready", "worker=1 ready"),
    signals=("QUIT",), cleaned="master complete",
)
HTTPD = Case(
    "httpd", "apache2 -d . -f httpd.conf -DFOREGROUND", backend=True, codes=(0,), ready=("resuming normal operations",),
    told=r"caught SIG(\w+)", signals=("WINCH",), cleaned="shutting down gracefully",
)
HAPROXY = Case(
    "HAProxy", "haproxy -W -db -f haproxy.cfg", backend=True, codes=(0,), ready=("Loading success",),
    told="(Exiting) Master process", signals=("Exiting",), cleaned=r"exited with code 0(?s:.*)All workers exited",
)
LIGHTTPD = Case(
    "lighttpd", "lighttpd -D -f lighttpd.conf", backend=True, codes=(0,), ready=("server started",),
    told="(graceful) shutdown started", signals=("graceful",), cleaned="server stopped",
)
UWSGI = Case(
    "uWSGI", "uwsgi --plugin python3 --master --processes 2 --http-socket 127.0.0.1:8080 --module web:wsgi",
    codes=(0,), ready=("spawned uWSGI worker 2",), told=r"received\.\.\.(killing) workers", signals=("killing",),
    cleaned="goodbye to uWSGI",
)
SUPERVISORD = Case("supervisord", "supervisord --configuration supervisord.conf", codes=(0,))
MARIADB = "--no-defaults --user=mysql --datadir=$SANDBOX/data --innodb-log-file-size=4M"
MYSQLD_SAFE = Case(
    "MariaDB under mysqld_safe", "./entry.sh", codes=(0,),
    entry=f"#!/bin/sh\nexec mysqld_safe {MARIADB} --socket=socket --pid-file=pid --log-error=$SANDBOX/server.err\n",
    setup=f"ln -s log server.err; mariadb-install-db {MARIADB} --skip-test-db >/dev/null",
    ready=("ready for connections",), client="", in_flight="", matures=True, hold=0,
    told="(Normal) shutdown", signals=("Normal",), cleaned="d: Shutdown complete", never="mysqld restarted",
)
AS_POSTGRES = "setpriv --reuid postgres --regid postgres --clear-groups"
POSTGRESQL = Case(
    "PostgreSQL", f"{AS_POSTGRES} postgres -D data -k ''", codes=(0,),
    setup=f"{AS_POSTGRES} initdb --no-sync --auth trust data >/dev/null", ready=("ready to accept connections",),
    client="psql -h 127.0.0.1 -U postgres -qAt -v ON_ERROR_STOP=1 -f held.sql", in_flight="LOG:  app request",
    told=r"received (\w+) shutdown request", signals=("smart",), cleaned="database system is shut down",
)


def behind_a_script(case):
    entry = f"#!/bin/sh\n{case.command}\necho next command started\n"
    return replace(case, name=f"{case.name} behind a script", command="./entry.sh", entry=entry)


def behind_a_trap(case):
    entry = f"#!/bin/bash\ntrap 'echo trap ran' TERM\n{case.command}\nexit $?\n"
    then = (case.cleaned, "^trap ran")
    return replace(case, name=f"{case.name} behind a trap", command="./entry.sh", entry=entry, then=then)


MASTERS = [
    *(row for case in (GUNICORN, UVICORN, POSTGRESQL) for row in (case, behind_a_script(case))),
    replace(GUNICORN, name="uv run gunicorn", command=f"uv run --offline --no-project {GUNICORN.command}"),
    behind_a_trap(GUNICORN),
    SUPERVISORD,
    behind_a_trap(SUPERVISORD),
    MYSQLD_SAFE,
]

OWN_SIGNAL = [
    row
    for case, signal in [
        (NGINX, "QUIT"), (PHP_FPM, "QUIT"), (UNICORN, "QUIT"), (HTTPD, "WINCH"), (HAPROXY, "USR1"), (LIGHTTPD, "INT"),
    ]
    for row in (case, behind_a_script(case), replace(case, name=f"{case.name}, STOPSIGNAL {signal}", stop=signal))
]

# The request is held until TERM has come, as an idle stream would be, and may then fail.
NEVER_ANSWERED = f"sh -c '{REQUEST}; echo done'"
IDLE_CONNECTION = [
    replace(NGINX, name="nginx with an idle stream", client=NEVER_ANSWERED, told=r"\(SIG(TERM)\) received",
            signals=("TERM",)),
    replace(HAPROXY, name="HAProxy with an idle stream", client=NEVER_ANSWERED, told=r"exited with code (143)",
            signals=("143",), cleaned="All workers exited"),
]

# No signal makes these finish a request. The work outlasts the 2 s that the drain gives to other servers.
TOLD_AFTER_THE_WORK = {"drains": True, "told_late": True, "hold": 2.5}
DROP_REQUESTS = [
    replace(PHP_FPM, name="php-fpm with default settings", setup="sed -i /process_control_timeout/d php-fpm.conf",
            **TOLD_AFTER_THE_WORK),
    replace(UWSGI, **TOLD_AFTER_THE_WORK),
    behind_a_script(replace(UWSGI, **TOLD_AFTER_THE_WORK)),
    replace(UWSGI, name="uWSGI with --die-on-term", command=f"{UWSGI.command} --die-on-term", **TOLD_AFTER_THE_WORK),
]
