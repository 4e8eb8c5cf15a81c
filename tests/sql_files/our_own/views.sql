-- A grouping is answered from the smallest view that has all it needs.
CREATE TABLE t (time DateTime('UTC'), k String, x UInt32) ORDER BY k;
CREATE MATERIALIZED VIEW hourly ENGINE = SummingMergeTree ORDER BY (k, hour) AS
SELECT k, toStartOfHour(time) AS hour, sum(x) AS s FROM t GROUP BY k, hour;
CREATE MATERIALIZED VIEW overall ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(x) AS s FROM t GROUP BY k;
INSERT INTO t SELECT 1700000000 + number * 1000, 'a', 1 FROM numbers(100);
SET use_rollups = 1, use_statistics_pruning = 0, use_streaming_grouping = 0, use_simplification = 1, use_filter_pushdown = 1;
EXPLAIN SELECT sum(x) FROM t;
EXPLAIN SELECT toDate(time), sum(x) FROM t WHERE time >= '2023-11-15 01:00:00' GROUP BY 1;
EXPLAIN SELECT sum(x) FROM t WHERE time >= '2023-11-15 01:00:01'
----
Compute sum(x)
  Aggregate sum(x) by nothing
    Read s from default.overall, by the view default.overall in place of default.t
Compute CAST(time, \'Date\') AS toDate(time), sum(x)
  Aggregate sum(x) by CAST(hour, \'Date\') AS CAST(time, \'Date\')
    Filter greaterOrEquals(hour, \'2023-11-15 01:00:00\')
      Read hour, s from default.hourly, by the view default.hourly in place of default.t
Compute sum(x)
  Aggregate sum(x) by nothing
    Filter greaterOrEquals(time, \'2023-11-15 01:00:01\')
      Read time, x from default.t

-- Why each is not in step.
CREATE TABLE t (k UInt8, x UInt8) ORDER BY k; INSERT INTO t VALUES (1, 1);
CREATE MATERIALIZED VIEW a ORDER BY k POPULATE AS SELECT k FROM t;
CREATE MATERIALIZED VIEW b ORDER BY k AS SELECT k FROM t;
CREATE MATERIALIZED VIEW c ORDER BY k POPULATE AS SELECT k, now() AS seen FROM t;
CREATE MATERIALIZED VIEW d ORDER BY k POPULATE AS SELECT k FROM t GROUP BY k HAVING count() > 1;
CREATE MATERIALIZED VIEW e ORDER BY k POPULATE AS SELECT k FROM t; INSERT INTO e VALUES (9);
CREATE MATERIALIZED VIEW f ORDER BY k POPULATE AS SELECT x AS k FROM t;
ALTER TABLE t MODIFY COLUMN x UInt16;
SELECT name, in_step, reason FROM system.views
----
a	1	
b	0	it was made without POPULATE, when its source had rows
c	0	it calls now()
d	0	it has HAVING or QUALIFY
e	0	its target has rows from elsewhere
f	0	a column that it reads has changed its type

-- Float totals stay exact through a chain of Summing tables.
CREATE TABLE t (k UInt8, x Float64) ORDER BY k;
CREATE MATERIALIZED VIEW a ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(x) AS s FROM t GROUP BY k;
CREATE MATERIALIZED VIEW b ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT sum(s) AS total FROM a;
INSERT INTO t VALUES (1, 1e20), (1, 1), (2, 0.5);
OPTIMIZE TABLE a;
INSERT INTO t VALUES (2, -1e20);
OPTIMIZE TABLE b;
CHECK VIEW a; CHECK VIEW b; SELECT sum(s), (SELECT total FROM b) FROM a
----
1.5	1.5

-- An insert of which no row passes the filter adds no minimum of 0.
CREATE TABLE t (x UInt8) ORDER BY x;
CREATE MATERIALIZED VIEW v ORDER BY tuple() AS SELECT min(x) AS least FROM t WHERE x > 5;
INSERT INTO t VALUES (1); INSERT INTO t VALUES (7); SELECT * FROM v
----
7

CREATE TABLE t (k UInt8, x UInt8) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, max(x) AS most FROM t GROUP BY k
---- error
The view gives 'most' as max(x), but its target merges that column by sum, which would make it wrong

CREATE TABLE a (n UInt8); CREATE TABLE b (n UInt8);
CREATE MATERIALIZED VIEW there TO b AS SELECT n FROM a;
CREATE MATERIALIZED VIEW back TO a AS SELECT n FROM b
---- error
The views of 'b' feed each other in a circle, or an insert would reach more than 500.

CREATE TABLE t (a UInt8, b UInt8);
CREATE MATERIALIZED VIEW v AS SELECT b FROM t;
ALTER TABLE t DROP COLUMN b
---- error
The view default.v would fail after this change

-- A view follows its table, and a star keeps the columns that it had.
CREATE TABLE t (a UInt8);
CREATE MATERIALIZED VIEW v AS SELECT t.* FROM t WHERE t.a > 0;
RENAME TABLE t TO u, v TO w;
ALTER TABLE u ADD COLUMN b UInt8;
INSERT INTO u VALUES (1, 2);
SELECT * FROM w;
SELECT * EXCEPT database FROM system.views
----
1
w	default.u	default.w	1		SELECT t.* FROM default.u AS t WHERE t.a > 0

CREATE TABLE t (day Date) ORDER BY day TTL day + INTERVAL 1 DAY;
CREATE MATERIALIZED VIEW v AS SELECT day FROM t;
INSERT INTO t VALUES ('2001-01-01'); OPTIMIZE TABLE t; SYSTEM REFRESH VIEW v
---- error
The view 'v' cannot be rebuilt, since rows of its source have expired

CREATE TABLE t (k UInt8) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, count() AS n FROM t GROUP BY k;
INSERT INTO t VALUES (1);
BACKUP TABLE t TO File('with_views');
DROP TABLE t;
DROP TABLE v;
RESTORE TABLE t FROM File('with_views');
RESTORE TABLE t AS u FROM File('with_views');
INSERT INTO t VALUES (1);
INSERT INTO u VALUES (1);
SELECT * FROM v;
SELECT name, in_step FROM system.views
----
1	2
v	1

CREATE TABLE t AS SELECT 1 AS k; RESTORE TABLE t FROM File('with_views')
---- error
The table 't' exists already.

CREATE TABLE t AS SELECT 1 AS k; BACKUP TABLE t TO File('with_views')
---- error
There is a backup in with_views already.

-- What its target would merge wrongly is refused.
CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) / count() AS x FROM t GROUP BY k
---- error
compute this when they are read

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, round(sum(v)) AS x FROM t GROUP BY k
---- error
merges that column by sum

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sumDistinct(v) AS x FROM t GROUP BY k
---- error
Use sumDistinctState

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, 1 AS x FROM t GROUP BY k
---- error
Add the column to ORDER BY

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, sum(v) * 2 AS x FROM t GROUP BY k
---- error
merges that column by any

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS
SELECT k, sum(v) * 2 - count() AS x, toUInt32(count()) AS n, 0 AS none, 'a' AS tag FROM t GROUP BY k;
INSERT INTO t VALUES (1, 1);
INSERT INTO t VALUES (1, 3);
SELECT * FROM v;
SELECT in_step FROM system.views
----
1	6	2	0	a
1

-- A view sees the rows of each insert, and not what they are merged to.
CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) AS s FROM t GROUP BY k;
CREATE MATERIALIZED VIEW a ENGINE = SummingMergeTree ORDER BY () AS SELECT sum(s) AS total FROM sums WHERE k > 0;
CREATE MATERIALIZED VIEW b ENGINE = SummingMergeTree ORDER BY () AS SELECT count() AS n FROM sums;
CREATE MATERIALIZED VIEW c ENGINE = AggregatingMergeTree ORDER BY () AS SELECT maxState(s) AS m FROM sums;
CREATE MATERIALIZED VIEW d ENGINE = SummingMergeTree ORDER BY () AS SELECT sum(s) AS total FROM sums WHERE s > 5;
CREATE MATERIALIZED VIEW e ORDER BY k AS SELECT k, avg(v) AS mean FROM t GROUP BY k;
CREATE MATERIALIZED VIEW f ORDER BY k AS SELECT k, max(v) AS most, count() AS n FROM t GROUP BY k;
SELECT name FROM system.views WHERE in_step ORDER BY name
----
a
f
sums

-- Another column takes the name of one that the view uses.
CREATE TABLE t (k UInt8, x Int64, y Int64) ORDER BY k;
CREATE TABLE sums (k UInt8, s Int64) ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO sums AS SELECT k, sum(x) AS s FROM t GROUP BY k;
INSERT INTO t SELECT number % 2, 1, 100 FROM numbers(5000);
ALTER TABLE t DROP COLUMN x, RENAME COLUMN y TO x;
SELECT sum(x) FROM t;
SELECT in_step FROM system.views
----
500000
0

CREATE TABLE t (k UInt8, x Int64, y Int64) ORDER BY k;
CREATE TABLE sums (k UInt8, s Int64) ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO sums AS SELECT k, sum(x) AS s FROM t GROUP BY k;
INSERT INTO t SELECT number % 2, 1, 100 FROM numbers(5000);
ALTER TABLE sums DROP COLUMN s, ADD COLUMN s Int64;
SELECT sum(x) FROM t;
SELECT in_step FROM system.views
----
5000
0

-- An inserter's temporary table does not stand in for the view's.
CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE TABLE names AS SELECT 1 AS k, 'stored' AS name;
CREATE MATERIALIZED VIEW v ORDER BY () AS SELECT name FROM t JOIN names USING (k);
CREATE TEMPORARY TABLE names AS SELECT 1 AS k, 'temporary' AS name;
INSERT INTO t VALUES (1, 1);
SELECT * FROM v
----
stored

CREATE TABLE t (k UInt8, v Float64) ORDER BY k;
CREATE TEMPORARY TABLE names AS SELECT 1 AS k, 'temporary' AS name;
CREATE MATERIALIZED VIEW v ORDER BY () AS SELECT name FROM t JOIN names USING (k)
---- error
There is no table 'names'

CREATE TABLE t (k UInt8, `sMap.k` Array(UInt8), `sMap.v` Array(UInt8)) ENGINE = SummingMergeTree ORDER BY k
---- error
AggregateFunction(sumMap

-- The count of a Summing table's rows changes when they merge.
CREATE TABLE t (k UInt8, x UInt64) ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, sumCountState(x) AS s FROM t GROUP BY k;
SELECT in_step FROM system.views
----
0

-- The greatest of '9' and '10' is not the text of the greatest number.
CREATE TABLE t (k UInt8, x UInt8) ORDER BY k;
CREATE TABLE tops (k UInt8, most SimpleAggregateFunction(max, String)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO tops AS SELECT k, CAST(max(x) AS String) AS most FROM t GROUP BY k
---- error
its target merges that column by max, which would make it wrong

CREATE TABLE t (k UInt8, e Enum8('z' = 1, 'a' = 2)) ORDER BY k;
CREATE TABLE tops (k UInt8, most SimpleAggregateFunction(max, String)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO tops AS SELECT k, max(e) AS most FROM t GROUP BY k
---- error
its target takes the max of String, which sorts in another order

CREATE TABLE t (k UInt8, e Enum8('a' = 1, 'b' = 2)) ORDER BY k;
CREATE TABLE tops (k UInt8, most SimpleAggregateFunction(max, Enum8('b' = 1, 'a' = 2))) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO tops AS SELECT k, max(e) AS most FROM t GROUP BY k
---- error
which sorts in another order

-- In autumn, 02:10 may be later than 02:30.
CREATE TABLE t (k UInt8, at DateTime('Europe/Berlin')) ORDER BY k;
CREATE TABLE tops (k UInt8, most SimpleAggregateFunction(max, String)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO tops AS SELECT k, max(at) AS most FROM t GROUP BY k
---- error
which sorts in another order

-- These conversions keep the order.
CREATE TABLE t (k UInt8, e Enum8('b' = 1, 'a' = 2), at DateTime('UTC')) ORDER BY k;
CREATE TABLE tops (k UInt8, name SimpleAggregateFunction(max, Enum8('b' = 5, 'c' = 6, 'a' = 7)), last SimpleAggregateFunction(max, String)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO tops AS SELECT k, max(e) AS name, max(at) AS last FROM t GROUP BY k;
INSERT INTO t VALUES (1, 'a', '2024-10-27 00:30:00');
INSERT INTO t VALUES (1, 'b', '2024-10-27 01:10:00');
SELECT name, last FROM tops
----
a	2024-10-27 01:10:00
