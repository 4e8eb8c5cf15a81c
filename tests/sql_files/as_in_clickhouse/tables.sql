CREATE TABLE t1 (a UInt8, b String DEFAULT concat('n', toString(a)), c Nullable(Date)) ENGINE = Memory;
INSERT INTO t1 (a) VALUES (1), (1 + 1);
INSERT INTO t1 VALUES (3, 'x', '2024-02-29');
INSERT INTO t1 (b, a) SELECT 'y', number + 4 FROM numbers(1);
SELECT * FROM t1 ORDER BY a
----
1	n1	\N
2	n2	\N
3	x	2024-02-29
4	y	\N

CREATE TABLE t2 ENGINE = Memory AS SELECT number AS n, toString(n) AS s FROM numbers(200000);
INSERT INTO t2 SELECT * FROM t2;
SELECT count(), uniqExact(s), max(n) FROM t2
----
400000	200000	199999

CREATE TEMPORARY TABLE t3 (n Int8);
INSERT INTO t3 VALUES (1), (3);
SELECT number FROM numbers(5) WHERE number IN t3 ORDER BY 1
----
1
3

CREATE TABLE t4 (n Int8) ENGINE = Memory;
CREATE VIEW v4 AS SELECT n * 2 AS twice FROM t4 WHERE n > 0;
INSERT INTO t4 VALUES (-1), (2), (3);
SELECT a.twice, b.twice FROM v4 AS a JOIN v4 AS b ON a.twice < b.twice
----
4	6

CREATE TABLE t5 (n Int8) ENGINE = Memory;
INSERT INTO t5 VALUES (1);
CREATE TABLE IF NOT EXISTS t5 (s String) ENGINE = Memory;
CREATE TABLE u5 AS t5;
TRUNCATE TABLE t5;
INSERT INTO u5 VALUES (2);
SELECT * FROM t5 UNION ALL SELECT * FROM u5
----
2

CREATE TABLE t6 (a UInt8 DEFAULT 3, `b c` String COMMENT 'x') ENGINE = Memory;
SHOW CREATE TABLE t6
----
CREATE TABLE default.t6\n(\n    `a` UInt8 DEFAULT 3,\n    `b c` String COMMENT \'x\'\n)\nENGINE = Memory

CREATE TABLE t7 (a UInt8 DEFAULT 3, b Nullable(String)) ENGINE = Memory;
SHOW COLUMNS FROM t7
----
a	UInt8	NO		3	
b	Nullable(String)	YES		\N	

CREATE TABLE t8 (a UInt8) ENGINE = Memory;
CREATE VIEW t8_view AS SELECT 1;
CREATE TABLE t8_gone (a UInt8) ENGINE = Memory;
DROP TABLE t8_gone;
DROP VIEW IF EXISTS never;
SHOW TABLES LIKE 't8%'
----
t8
t8_view

EXISTS TABLE never
----
0

SELECT name, is_aggregate, alias_to FROM system.functions WHERE name IN ('lcase', 'argMin') ORDER BY name
----
argMin	1	
lcase	0	lower

SET join_use_nulls = 0;
SELECT value, type FROM system.settings WHERE name = 'join_use_nulls'
----
0	Bool

SELECT * FROM numbers(1, 7, 3)
----
1
4
7

SELECT * FROM generate_series(2, 8, 3)
----
2
5
8

SELECT count(), max(length(s)) FROM (SELECT * FROM generateRandom('s String', 1, 4) LIMIT 1000)
----
1000	4

SELECT * FROM format(JSONEachRow, '{"a": 1, "b": ["x"]} {"a": 2}')
----
1	['x']
2	[]

SELECT * FROM format(Values, 'a Int8, b Array(Nullable(String))', '(1, [\'x\', NULL]), (-2, [])')
----
1	['x',NULL]
-2	[]

SELECT * FROM format(JSONAsString, '{"a": 1}, {"b": {"c": "}"}}')
----
{"a": 1}
{"b": {"c": "}"}}
