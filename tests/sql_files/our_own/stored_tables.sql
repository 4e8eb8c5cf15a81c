-- A merge never fails on a total. Only the final one has to fit.
CREATE TABLE t (k UInt8, n Int8, d Decimal(3, 1)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO t VALUES (1, 100, 99), (1, 100, 99);
OPTIMIZE TABLE t;
INSERT INTO t VALUES (1, -120, -99.5);
SELECT * FROM t
----
1	80	98.5

CREATE TABLE t (k UInt8, n Int8) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO t VALUES (1, 100), (1, 100); OPTIMIZE TABLE t; SELECT * FROM t
---- error
n: The sum 200 does not fit Int8

-- The row has its number, though threads have shared the work.
CREATE TABLE t (n UInt16) ORDER BY n;
INSERT INTO t SELECT if(number = 2999999, 70000, 1) FROM numbers(3000000)
---- error
Row 3000000, column n: 70000 does not fit UInt16.

CREATE TABLE t (k UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY k;
INSERT INTO t VALUES (1, 0)
---- error
The sign of a row must be 1 or -1.

CREATE TABLE t (k UInt8, n UInt8) ENGINE = SummingMergeTree
---- error
This engine needs ORDER BY, which says what rows it merges.

CREATE TABLE t (k UInt8) ENGINE = Log
---- error
The engine 'Log' is not supported

CREATE TABLE t (k UInt8) ORDER BY rand()
---- error
'rand()' cannot be a key

CREATE TABLE t (k UInt8, x UInt32) ORDER BY k; UPDATE t SET k = 1 WHERE 1
---- error
The column 'k' cannot be updated, since the table's keys or its engine go by it.

CREATE TABLE t (k UInt8, x UInt32) ORDER BY k; ALTER TABLE t MODIFY COLUMN x UInt8
---- error
The column 'x' cannot change from UInt32 to UInt8

CREATE TABLE t (k UInt8, x UInt32) ORDER BY k; ALTER TABLE t DROP COLUMN k
---- error
The column 'k' is in ORDER BY or PARTITION BY, so it must stay as it is.

CREATE TABLE t (k UInt32) PARTITION BY k; INSERT INTO t SELECT number FROM numbers(10001)
---- error
An insert may fill at most 10000 partitions at once

-- A dropped column's values do not come back, and old rows keep the default that they got.
CREATE TABLE t (k UInt8, x UInt8) ORDER BY k; INSERT INTO t VALUES (1, 5);
ALTER TABLE t DROP COLUMN x, ADD COLUMN x UInt8 DEFAULT 6;
ALTER TABLE t MODIFY COLUMN x UInt16 DEFAULT 7;
INSERT INTO t (k) VALUES (2);
SELECT * FROM t WHERE x > 5 ORDER BY k;
OPTIMIZE TABLE t;
SELECT * FROM t ORDER BY k
----
1	6
2	7
1	6
2	7

-- DELETE and UPDATE see merged rows.
CREATE TABLE t (k UInt8, n UInt32) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO t VALUES (1, 6), (2, 7), (3, 1); INSERT INTO t VALUES (1, 6), (3, 1);
DELETE FROM t WHERE n > 10; UPDATE t SET n = n * 10 WHERE n = 2; SELECT * FROM t ORDER BY k
----
2	7
3	20

-- Later rows join their group's sum, but no average is averaged.
CREATE TABLE sums (day Date, x Float64) ORDER BY day TTL day + INTERVAL 1 DAY GROUP BY day SET x = sum(x);
CREATE TABLE means (day Date, x Float64) ORDER BY day TTL day + INTERVAL 1 DAY GROUP BY day SET x = avg(x);
CREATE MATERIALIZED VIEW copy TO means AS SELECT * FROM sums;
INSERT INTO sums VALUES ('2001-01-01', 1), ('2001-01-01', 2);
OPTIMIZE TABLE sums;
OPTIMIZE TABLE means;
INSERT INTO sums VALUES ('2001-01-01', 9);
OPTIMIZE TABLE sums;
OPTIMIZE TABLE means;
SELECT x FROM sums;
SELECT x FROM means ORDER BY x
----
12
1.5
9

CREATE TABLE t (day Date, k UInt8) ORDER BY day;
INSERT INTO t VALUES ('2001-01-01', 1), ('2001-01-01', 2);
ALTER TABLE t MODIFY TTL day + INTERVAL 1 DAY WHERE k = 1; OPTIMIZE TABLE t; SELECT k FROM t
----
2

-- TRUNCATE ends a table's tokens.
CREATE TABLE t (k UInt8);
SET insert_deduplication_token = 'a';
INSERT INTO t VALUES (1);
INSERT INTO t VALUES (2);
SELECT * FROM t;
TRUNCATE TABLE t; INSERT INTO t VALUES (3); SELECT * FROM t
----
1
3

-- Keys keep the zone of CREATE.
SET session_timezone = 'Asia/Tokyo';
CREATE TABLE t (time DateTime) PARTITION BY toDate(time) ORDER BY time;
SET session_timezone = 'UTC';
INSERT INTO t VALUES ('2024-01-01 20:00:00');
SELECT partition, rows FROM system.parts
----
2024-01-02	1

CREATE DATABASE shop; USE shop;
CREATE TABLE t (day Date CODEC(Delta, ZSTD(3)), `a b` UInt8 DEFAULT 1 COMMENT 'c', n UInt8, PROJECTION p (SELECT day, count() GROUP BY day))
ENGINE = ReplicatedSummingMergeTree('/path', '{replica}', (`a b`, n)) PARTITION BY toYYYYMM(day) ORDER BY (day, day + 1) PRIMARY KEY day
TTL day + INTERVAL 1 YEAR COMMENT 'All';
SHOW CREATE t FORMAT TSVRaw;
SHOW TABLES;
DROP DATABASE shop;
SHOW DATABASES
----
CREATE TABLE shop.t
(
    `day` Date CODEC(Delta, ZSTD(3)),
    `a b` UInt8 DEFAULT 1 COMMENT 'c',
    `n` UInt8,
    PROJECTION p (SELECT day, count() GROUP BY day)
)
ENGINE = SummingMergeTree((`a b`, n))
PARTITION BY toYYYYMM(day)
PRIMARY KEY day
ORDER BY (day, day + 1)
TTL day + INTERVAL 1 YEAR
COMMENT 'All'
t
default
system

-- The merge is left out where the query merges again, and only filters on the key pass it.
CREATE TABLE t (k UInt8, j UInt8, n UInt32) ENGINE = SummingMergeTree ORDER BY (k, j);
INSERT INTO t VALUES (1, 1, 1), (1, 1, 1);
SET use_merge_skipping = 1, use_filter_pushdown = 1, use_statistics_pruning = 1, use_streaming_grouping = 1, use_simplification = 1;
EXPLAIN SELECT j, sum(n) FROM t GROUP BY j; EXPLAIN SELECT j FROM t WHERE k = 1 AND n > 1
----
Compute j, sum(n)
  Aggregate sum(n) by j
    Read j, n from default.t
Compute j
  Filter greater(n, 1)
    Merge n by k, j, one range of the sort key at a time
      Filter equals(k, 1)
        Read k, j, n from default.t, pruning by equals(k, 1)

CREATE TABLE t (k UInt8) ORDER BY (k, `user`())
---- error
cannot be a key

CREATE TABLE t (x UInt8, PROJECTION p (SELECT notIn(), count() GROUP BY x)) ORDER BY x
---- error
notIn

-- The least and the greatest code of an Enum say nothing of its names.
CREATE TABLE t (e Enum8('a' = 1, 'z' = 2, 'b' = 3)) ORDER BY e;
INSERT INTO t VALUES ('a'), ('z'), ('b');
SELECT e FROM t WHERE startsWith(e, 'z'); SELECT e FROM t WHERE e > 'c'
----
z
z

-- A column without NULL can still give one.
CREATE TABLE t (x Int32) ORDER BY x;
INSERT INTO t VALUES (1), (2);
SELECT count() FROM t WHERE (x + CAST(NULL AS Nullable(Int8))) IS NULL
----
2

-- The bounds of a part that holds an Enum say nothing of the strings that it is widened to.
CREATE TABLE t (k UInt8, e Enum8('z' = 1, 'a' = 2)) ORDER BY k;
INSERT INTO t VALUES (1, 'z'), (2, 'a');
ALTER TABLE t MODIFY COLUMN e String;
SELECT k FROM t WHERE e = 'a'
----
2

-- Its parts are sorted by the codes, so a key cannot become the names.
CREATE TABLE t (e Enum8('z' = 1, 'a' = 2), n UInt8) ENGINE = SummingMergeTree ORDER BY e;
ALTER TABLE t MODIFY COLUMN e String
---- error
The column 'e' is in ORDER BY or PARTITION BY, so it must stay as it is

CREATE TABLE t (e Enum8('z' = 1), n UInt8) ENGINE = SummingMergeTree ORDER BY e;
INSERT INTO t VALUES ('z', 1);
ALTER TABLE t MODIFY COLUMN e Enum8('z' = 1, 'a' = 2);
INSERT INTO t VALUES ('a', 5), ('z', 1);
SELECT e, n FROM t ORDER BY n
----
z	2
a	5

-- Its last days would not fit, and the others would depend on the reader's time zone.
CREATE TABLE t (k UInt8, d Array(Date)) ORDER BY k;
ALTER TABLE t MODIFY COLUMN d Array(DateTime)
---- error
cannot change from Array(Date) to Array(DateTime)

CREATE TABLE t (k UInt8, e SimpleAggregateFunction(max, Enum8('z' = 1, 'a' = 2)))
ENGINE = AggregatingMergeTree ORDER BY k;
ALTER TABLE t MODIFY COLUMN e SimpleAggregateFunction(max, String)
---- error
A type can only widen

CREATE TABLE t (k UInt8, e Enum8('z' = 1)) ORDER BY k;
INSERT INTO t VALUES (1, 'z');
ALTER TABLE t MODIFY COLUMN e Enum16('z' = 1, 'far' = 300);
INSERT INTO t VALUES (2, 'far');
SELECT e FROM t WHERE e IN ('z', 'far') ORDER BY k
----
z
far

CREATE CLUSTER c SHARDS (1, 1);
SYSTEM STOP MERGES ON CLUSTER c;
SELECT 1
----
1
