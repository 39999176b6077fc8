#!/bin/sh
# A short tour over examples/logs: three days of web requests, in Parquet files under Hive folders.
set -eu
esqlake=$(realpath "${1:-build/esqlake}")
cd "$(dirname "$0")"

show() {
    printf '\n# %s\n$ esqlake '"'%s'"'\n' "$1" "$2"
    "$esqlake" --format table "$2"
}

show 'Which services failed on the last day? The other days are not even listed.' \
    'FROM "logs/**/*.parquet"
    | WHERE day == "2026-03-03" AND status >= 500
    | STATS errors = COUNT(*) BY service
    | SORT errors DESC, service | LIMIT 5'

show 'When did it start?' \
    'FROM "logs/**/*.parquet"
    | WHERE service == "checkout" AND ts >= "2026-03-03T00:00:00Z"
    | STATS requests = COUNT(*), errors = COUNT(*) WHERE status >= 500,
        p95 = ROUND(PERCENTILE(latency, 95)) BY time = BUCKET(ts, 4 hours)
    | SORT time'

show 'Why, and who should know? The teams are in a CSV file.' \
    'FROM "logs/**/*.parquet"
    | WHERE status >= 500
    | DISSECT message "%{cause} after %{}"
    | LOOKUP JOIN "teams.csv" ON service
    | STATS errors = COUNT(*) BY team, cause
    | SORT errors DESC, team, cause | LIMIT 3'
