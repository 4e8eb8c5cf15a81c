"""The workloads that are whole statements on the downloads, and their targets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Statement:
    """{t} is the downloads, {p} a table of their projects, {j} a tenth of them as JSON lines."""

    name: str
    sql: str
    # For the peers that do not speak ClickHouse's dialect: by their name, or "" for all of them.
    others: dict[str, str] | None = None

    def text(self, engine: str, tables: dict[str, str]) -> str:
        others = {} if engine in ("Tallystick", "ClickHouse") else self.others or {}
        sql = others.get(engine, others.get("", self.sql))
        return (
            sql.replace("{t}", tables["t"]).replace("{p}", tables["p"]).replace("{j}", tables["j"])
        )


def summed(key: str, where: str = "") -> str:
    """Of all groups, so that the answer is one row."""
    groups = f"SELECT {key} AS k, count(*) AS n, sum(bytes) AS b FROM {{t}} {where} GROUP BY k"
    return f"SELECT count(*) AS groups, max(n) AS most, max(b) AS largest FROM ({groups}) AS g"


def counted(where: str) -> str:
    return f"SELECT count(*) AS n, sum(bytes) AS b FROM {{t}} WHERE {where}"


VERSION = "'-([0-9]+)[.]0-py3'"
SMALL = "WHERE country_code = 'AB'"
MIX = [
    Statement("like", counted("url LIKE '%ba-1%'")),
    Statement("like-any-case", counted("project ILIKE '%BA%-7_'")),
    Statement(
        "text-position",
        counted("position(url, 'abc') > 0"),
        {"": counted("strpos(url, 'abc') > 0")},
    ),
    Statement("text-functions", summed("upper(substr(project, 1, 3))")),
    Statement(
        "regexp-filter",
        counted("match(url, '[a-f]{3}[0-9]+/.*-1[.]0')"),
        {
            "": counted("url ~ '[a-f]{3}[0-9]+/.*-1[.]0'"),
            "DuckDB": counted("regexp_matches(url, '[a-f]{3}[0-9]+/.*-1[.]0')"),
        },
    ),
    Statement(
        "regexp-extract",
        summed(f"extract(url, {VERSION})", SMALL),
        {
            "DuckDB": summed(f"regexp_extract(url, {VERSION}, 1)", SMALL),
            "DataFusion": summed(f"regexp_match(url, {VERSION})[1]", SMALL),
        },
    ),
    Statement("by-hour", summed("date_trunc('hour', \"timestamp\")")),
    Statement(
        "by-day-and-country",
        'SELECT count(*) AS groups, max(n) AS most FROM (SELECT CAST("timestamp" AS DATE) AS d,'
        " country_code, count(*) AS n FROM {t} GROUP BY d, country_code) AS g",
    ),
    Statement("hour-of-day", summed('EXTRACT(HOUR FROM "timestamp")')),
    Statement(
        "size-classes",
        summed("CASE WHEN bytes < 10000 THEN 's' WHEN bytes < 1000000 THEN 'm' ELSE 'l' END"),
    ),
    Statement("top-rows", "SELECT url, bytes FROM {t} ORDER BY bytes DESC, url LIMIT 10"),
    Statement(
        "sort-numbers",
        f"SELECT user_id, bytes FROM {{t}} {SMALL} ORDER BY user_id, bytes LIMIT 5 OFFSET 4000000",
    ),
    Statement(
        "sort-texts",
        "SELECT project, bytes FROM {t} WHERE country_code = 'AC'"
        " ORDER BY project, bytes LIMIT 5 OFFSET 1500000",
    ),
    Statement(
        "join-lookup",
        "SELECT licence, count(*) AS n, sum(bytes) AS b FROM {t} AS t JOIN {p} AS p"
        " ON t.project = p.name GROUP BY licence ORDER BY licence",
    ),
    Statement(
        "join-large",
        "SELECT count(*) AS n, sum(b.bytes) AS total FROM {t} AS a JOIN"
        " (SELECT user_id, bytes FROM {t} WHERE country_code = 'AD') AS b ON a.user_id = b.user_id",
    ),
    Statement("in-subquery", counted("user_id IN (SELECT user_id FROM {t} WHERE bytes > 1000000)")),
    Statement(
        "window-rank",
        "SELECT count(*) AS n, sum(bytes) AS b FROM (SELECT bytes, row_number() OVER"
        f" (PARTITION BY project ORDER BY bytes DESC) AS r FROM {{t}} {SMALL}) AS w WHERE r <= 3",
    ),
    Statement(
        "window-sum",
        "SELECT max(s) AS most, min(s) AS least FROM (SELECT sum(bytes) OVER"
        " (PARTITION BY user_id ORDER BY bytes ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) AS s"
        f" FROM {{t}} {SMALL}) AS w",
    ),
    Statement("json-groups", summed("country_code").replace("{t}", "{j}")),
    Statement("json-search", counted("url LIKE '%ba-1%'").replace("{t}", "{j}")),
]
MIX_TARGET = 1.2
MIX_LEAST = 0.7

HOUR = "TIMESTAMP '2026-01-10 00:00:00' AND TIMESTAMP '2026-01-10 06:00:00'"
BY_TIME = 'SELECT "timestamp" AS moment, {} FROM {{t}} {} GROUP BY moment'
WITHIN = f'WHERE "timestamp" BETWEEN {HOUR}'


def by_time(call: str, where: str = "") -> str:
    return BY_TIME.format(call, where)


# Each as a query builder nests it, and as one would write it by hand.
MACHINE_BUILT = [
    (
        Statement(
            "nested",
            "SELECT sum(b) AS total FROM (SELECT * FROM (SELECT c, (b + 0) * 1 AS b, u FROM (SELECT"
            " country_code AS c, (bytes + 5) - 5 AS b, upper(url) AS u FROM {t} WHERE 1 = 1"
            " ORDER BY user_id) AS s1) AS s2 WHERE NOT (NOT (b >= 0))) AS s3"
            " WHERE c = 'AD' AND 1 = 1",
        ),
        "SELECT sum(bytes) FROM {t} WHERE country_code = 'AD' AND bytes >= 0",
    ),
    (
        Statement(
            "joined-groups",
            f"SELECT count(*) AS k, sum(n * m) AS total FROM ({by_time('count(*) AS n')}) AS a JOIN"
            f" ({by_time('max(bytes) AS m')}) AS b ON a.moment = b.moment"
            f" WHERE a.moment BETWEEN {HOUR}",
        ),
        f"SELECT count(*), sum(n * m) FROM ({by_time('count(*) AS n', WITHIN)}) AS a JOIN"
        f" ({by_time('max(bytes) AS m', WITHIN)}) AS b ON a.moment = b.moment",
    ),
    (
        Statement(
            "chained-joins",
            f"SELECT sum(n + m + u) AS total FROM ({by_time('count(*) AS n')}) AS a"
            f" LEFT JOIN ({by_time('max(bytes) AS m')}) AS b ON a.moment = b.moment"
            f" LEFT JOIN ({by_time('count(DISTINCT user_id) AS u')}) AS c ON b.moment = c.moment"
            f" WHERE c.moment BETWEEN {HOUR} AND (n > 0 OR 1 = 0)",
        ),
        f"SELECT sum(n + m + u) FROM ({by_time('count(*) AS n', WITHIN)}) AS a"
        f" JOIN ({by_time('max(bytes) AS m', WITHIN)}) AS b ON a.moment = b.moment"
        f" JOIN ({by_time('count(DISTINCT user_id) AS u', WITHIN)}) AS c"
        " ON b.moment = c.moment WHERE n > 0",
    ),
    (
        Statement(
            "united-days",
            "SELECT kind, sum(n) AS total FROM ("
            + " UNION ALL ".join(
                f"SELECT '{kind}' AS kind, CAST(\"timestamp\" AS DATE) AS d, {key} AS k,"
                " count(*) + 0 AS n FROM {t} GROUP BY d, k"
                for kind, key in (("a", "project"), ("b", "country_code"), ("c", "url"))
            )
            + ") AS s WHERE (d = DATE '2026-01-10' AND kind = 'a')"
            " OR (d = DATE '2026-01-10' AND kind = 'b') GROUP BY kind ORDER BY kind",
        ),
        "SELECT kind, sum(n) FROM ("
        + " UNION ALL ".join(
            f"SELECT '{kind}' AS kind, count(*) AS n FROM {{t}} WHERE timestamp >= '2026-01-10'"
            f" AND timestamp < '2026-01-11' GROUP BY {key}"
            for kind, key in (("a", "project"), ("b", "country_code"))
        )
        + ") GROUP BY kind ORDER BY kind",
    ),
    (
        Statement(
            "ranked-members",
            "SELECT count(*) AS n, sum(bytes) AS b FROM (SELECT country_code, bytes, rank() OVER"
            " (PARTITION BY country_code ORDER BY bytes DESC) AS r FROM {t} WHERE country_code IN"
            " (SELECT country_code FROM {t} GROUP BY country_code HAVING count(*) * 1 > 100)) AS w"
            " WHERE country_code = 'AH' AND r + 0 <= 10",
        ),
        "SELECT count(*), sum(bytes) FROM (SELECT bytes, rank() OVER (ORDER BY bytes DESC) AS r"
        " FROM {t} WHERE country_code = 'AH' AND country_code IN (SELECT country_code FROM {t}"
        " WHERE country_code = 'AH' GROUP BY country_code HAVING count(*) > 100)) WHERE r <= 10",
    ),
]
OVER_TUNED_LIMIT = 1.2

STATEMENTS = {one.name: one for one in [*MIX, *(built for built, _ in MACHINE_BUILT)]}
# In the folder of the data set "mix".
FILES = {"t": "downloads-*.parquet", "p": "projects.parquet", "j": "downloads.jsonl"}
TABLES = {name: f"file('{path}')" for name, path in FILES.items()}
