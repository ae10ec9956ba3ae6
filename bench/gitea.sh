#!/bin/sh
# What a suite does for each test without Seatrial: it starts Postgres and Gitea, seeds them as the example's setup does, and stops them.
# It sends no request of the test itself, which flatters it.
# Usage: gitea.sh EXAMPLE DB_PORT PORT
set -eu
example=$1 db_port=$2 port=$3
dir=$(mktemp -d /dev/shm/seatrial-bench-XXXXXX)
cd "$dir"
mkdir state
export HOME="$dir/state"
as_owner=
if [ "$(id -u)" = 0 ]; then
    chown nobody "$dir"
    as_owner="setpriv --reuid=nobody --regid=65534 --clear-groups"
fi
server=
stop() {
    [ -z "$server" ] || kill -9 "$server"
    $as_owner "$SEATRIAL_POSTGRES/pg_ctl" stop -s -D db -m immediate
    rm -rf "$dir"
}
trap stop EXIT

$as_owner "$SEATRIAL_POSTGRES/initdb" -D db -U gitea -A trust -E UTF8 --locale C.UTF-8 --no-sync >/dev/null
$as_owner "$SEATRIAL_POSTGRES/pg_ctl" start -s -D db -l db.log -o "-k '' -h 127.0.0.1 -p $db_port -c fsync=off -c full_page_writes=off"
set -- "$example/start-gitea" "$dir/state" "$port" "127.0.0.1:$db_port" gitea none postgres
"$@" web >gitea.log 2>&1 &
server=$!
api="http://127.0.0.1:$port/api"
until curl -sf --noproxy '*' "$api/healthz" >/dev/null; do
    kill -0 "$server"
    sleep 0.1
done
post() { curl -sSf --noproxy '*' -u "$1:a-password-for-tests" -H 'Content-Type: application/json' -d "$3" "$api/v1/$2" >/dev/null; }
for name in ada bob; do
    "$@" admin user create --username $name --email $name@example.com --password a-password-for-tests --must-change-password=false >/dev/null
    post $name users/$name/tokens '{"name": "tests", "scopes": ["all"]}'
done
post ada user/repos '{"name": "boat", "auto_init": true, "default_branch": "main"}'
