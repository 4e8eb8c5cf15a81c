CREATE TABLE t (k String, n UInt32, x Int32, s String) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO t VALUES ('a', 1, 2, 'first'), ('b', 0, 5, '');
INSERT INTO t VALUES ('a', 3, -2, 'second'), ('b', 0, -5, ''); SELECT * FROM t FINAL ORDER BY k
----
a	4	0	first
b	0	0	

CREATE TABLE t (day Date, k UInt8, n UInt32, m UInt32) ENGINE = SummingMergeTree(n) PARTITION BY toYYYYMM(day) ORDER BY k;
INSERT INTO t VALUES ('2024-01-01', 1, 1, 7), ('2024-01-02', 1, 2, 8), ('2024-02-01', 2, 4, 9);
SELECT * FROM t FINAL ORDER BY day
----
2024-01-01	1	3	7
2024-02-01	2	4	9

CREATE TABLE t (k UInt8, most SimpleAggregateFunction(max, String), last SimpleAggregateFunction(anyLast, Nullable(UInt8)),
    seen AggregateFunction(uniqExact, UInt64)) ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO t SELECT 1, 'b', 5, uniqExactState(number) FROM numbers(3);
INSERT INTO t SELECT 1, 'a', NULL, uniqExactState(number + 2) FROM numbers(3);
SELECT k, most, last, finalizeAggregation(seen) FROM t FINAL
----
1	b	5	5

CREATE TABLE t (k UInt8, s String) ENGINE = ReplacingMergeTree ORDER BY k;
INSERT INTO t VALUES (1, 'a'), (1, 'b'), (2, 'c');
INSERT INTO t VALUES (2, 'd');
SELECT * FROM t FINAL ORDER BY k
----
1	b
2	d

CREATE TABLE t (a UInt8, b DEFAULT a + 1, c String MATERIALIZED toString(b), INDEX i a TYPE minmax GRANULARITY 1)
ENGINE = MergeTree PRIMARY KEY a ORDER BY (a, b % 2) SETTINGS index_granularity = 1024;
INSERT INTO t (a) VALUES (1); INSERT INTO t VALUES (2, 9); SELECT *, c FROM t ORDER BY a
----
1	2	2
2	9	9

CREATE TABLE t (a UInt8, b UInt8, twice MATERIALIZED b * 2) ENGINE = MergeTree ORDER BY a;
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
ALTER TABLE t UPDATE b = a + b WHERE a > 1 SETTINGS mutations_sync = 1;
DELETE FROM t WHERE b = 6;
SELECT a, b, twice FROM t ORDER BY a
----
1	1	2
2	4	8

CREATE TABLE t (day Date, n UInt8) ENGINE = MergeTree PARTITION BY day ORDER BY n;
INSERT INTO t VALUES ('2024-01-01', 1), ('2024-01-02', 2), ('2024-01-03', 3);
ALTER TABLE t DROP PARTITION '2024-01-01';
ALTER TABLE t DROP PARTITION ID '20240103';
SELECT * FROM t
----
2024-01-02	2

CREATE TABLE t (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
INSERT INTO t VALUES (1, 2, 3);
ALTER TABLE t DROP COLUMN c;
ALTER TABLE t ADD COLUMN c String DEFAULT toString(a + 7) AFTER a;
ALTER TABLE t RENAME COLUMN b TO d;
ALTER TABLE t MODIFY COLUMN d Nullable(Int32);
INSERT INTO t VALUES (2, 'x', -70000);
SELECT * FROM t ORDER BY a
----
1	8	2
2	x	-70000

CREATE TABLE a ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n;
CREATE TABLE b AS a;
INSERT INTO b VALUES (2);
EXCHANGE TABLES a AND b; RENAME TABLE b TO c; SELECT (SELECT n FROM a), (SELECT n FROM c)
----
2	1

CREATE TABLE names (id UInt8, name String) ENGINE = Memory; INSERT INTO names VALUES (1, 'one');
CREATE TABLE t (id UInt8) ENGINE = Null;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY name AS SELECT name, count() AS n FROM t LEFT JOIN names USING id GROUP BY name;
INSERT INTO t VALUES (1), (1), (2); SELECT * FROM v FINAL ORDER BY name
----
	1
one	2

CREATE TABLE t (day Date, k UInt8, x UInt32, y UInt32) ENGINE = MergeTree ORDER BY (k, day)
TTL day + INTERVAL 1 YEAR GROUP BY k SET x = sum(x), y = max(y), day = min(day);
INSERT INTO t VALUES ('2001-01-01', 1, 1, 5), ('2001-01-02', 1, 2, 4), ('2100-01-01', 1, 4, 3), ('2100-01-02', 1, 4, 3);
OPTIMIZE TABLE t FINAL; SELECT * FROM t ORDER BY day
----
2001-01-01	1	3	5
2100-01-01	1	4	3
2100-01-02	1	4	3
