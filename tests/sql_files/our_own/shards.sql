-- A row's shard is the one whose range of remainders holds its key. A negative key is unsigned.
CREATE CLUSTER c SHARDS (2, 0, 2, 5);
CREATE TABLE t ON CLUSTER c (id Int32) ORDER BY id;
CREATE TABLE d AS t ENGINE = Distributed('c', currentDatabase(), t, id);
INSERT INTO d SELECT number - 1 FROM numbers(11);
SELECT _shard_num, arraySort(groupArray(id)) FROM d GROUP BY 1 ORDER BY 1;
SELECT shard_num, rows FROM system.parts ORDER BY 1;
SELECT groupArray(shard_weight) FROM system.clusters WHERE cluster = 'c';
SHOW CREATE d;
----
1	[0,1,9]
3	[-1,2,3]
4	[4,5,6,7,8]
1	3
3	3
4	5
[2,0,2,5]
CREATE TABLE default.d AS default.t\nENGINE = Distributed(\'c\', \'default\', \'t\', id)

-- Rows that the table had are placed too, and an updated row follows its key.
CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t (n UInt8, k UInt8) ORDER BY n;
INSERT INTO t VALUES (1, 0), (2, 1);
CREATE TABLE d ENGINE = Distributed(c, default, t, k);
SELECT n, _shard_num FROM d ORDER BY n;
ALTER TABLE d UPDATE k = 1 WHERE n = 1;
OPTIMIZE TABLE t ON CLUSTER c;
SELECT shard_num, rows FROM system.parts;
----
1	1
2	2
2	2

-- A view's rows stay on the shard of their source, and are merged across shards when they are read.
CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t ON CLUSTER c (n UInt8) ORDER BY n;
CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n);
CREATE MATERIALIZED VIEW v ON CLUSTER c ENGINE = SummingMergeTree ORDER BY k AS SELECT n > 2 AS k, sum(n) AS s FROM t GROUP BY k;
INSERT INTO d SELECT number FROM numbers(5);
SELECT k, s FROM v ORDER BY k;
SELECT shard_num, rows FROM system.parts WHERE table = 'v' ORDER BY 1;
DELETE FROM v WHERE s = 7;
SELECT k, s FROM v;
----
0	3
1	7
1	2
2	2
0	3

-- Even with a random key, a row replaces the earlier one, through a change of the cluster.
CREATE CLUSTER c SHARDS (1, 1, 1);
CREATE TABLE t ON CLUSTER c (k UInt32, x UInt8) ENGINE = ReplacingMergeTree ORDER BY k;
CREATE TABLE d AS t ENGINE = Distributed(c, default, t, rand());
INSERT INTO d SELECT number, 1 FROM numbers(100);
INSERT INTO d SELECT number, 2 FROM numbers(50);
ALTER CLUSTER c SHARDS (3, 1);
INSERT INTO d SELECT number, 3 FROM numbers(10);
OPTIMIZE TABLE d;
SELECT count(), sum(x), uniqExact(_shard_num) FROM d;
----
100	160	2

-- A Distributed table follows its local one.
CREATE TABLE t (n UInt8) ORDER BY n;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t, n);
ALTER TABLE t ON CLUSTER default ADD COLUMN x UInt8 DEFAULT 7;
ALTER TABLE d ON CLUSTER default ADD COLUMN x UInt8 DEFAULT 7;
RENAME TABLE t TO u;
INSERT INTO d (n) VALUES (1);
SELECT * FROM d;
SELECT groupArray(name) FROM system.columns WHERE table = 'd';
----
1	7
['n','x']

CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t (n UInt8) ORDER BY n;
CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n);
CREATE OR REPLACE TABLE t ORDER BY n AS SELECT 1 AS n;
INSERT INTO d VALUES (2);
SELECT n, _shard_num FROM d ORDER BY n;
----
1	2
2	1

CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t (k UInt8, x UInt8) ENGINE = ReplacingMergeTree ORDER BY intDiv(k, 2);
CREATE TABLE d AS t ENGINE = Distributed(c, default, t, k);
---- error
must follow from ORDER BY

CREATE TABLE t (s String) ORDER BY s;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t, s);
---- error
must be an integer
cityHash64

CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t (n UInt8) ORDER BY n;
CREATE TABLE d AS t ENGINE = Distributed(c, default, t);
INSERT INTO d VALUES (1);
---- error
no sharding key

CREATE TABLE t (a UInt8, b UInt8) ORDER BY a;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t, a);
CREATE TABLE e AS t ENGINE = Distributed(default, default, t, b);
---- error
one sharding key

CREATE TABLE t (a UInt8, b UInt8) ORDER BY a;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t, b);
ALTER TABLE t DROP COLUMN b;
---- error
in the sharding key

CREATE TABLE t (a UInt8) ORDER BY a;
CREATE TABLE d (a String) ENGINE = Distributed(default, default, t, a);
---- error
UInt8 in the local table

CREATE CLUSTER c SHARDS (0, 0);
---- error
more than 0

CREATE CLUSTER c SHARDS (1);
CREATE TABLE t ON CLUSTER c (n UInt8) ORDER BY n;
DROP CLUSTER c;
---- error
still on the cluster

-- The key's columns do not decide the shard once a function has been put around them.
CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE t (n UInt8) ORDER BY n;
CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n);
INSERT INTO d VALUES (0), (1);
SELECT n, count() FROM (SELECT intDiv(n, 2) AS n FROM d) GROUP BY n SETTINGS distributed_group_by_no_merge = 1;
---- error
would split groups

-- A key whose rows lie on two shards is one row for POPULATE, and after a column that goes by order is added.
CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE s ON CLUSTER c (k UInt8, u UInt8, v UInt8) ORDER BY k;
CREATE TABLE d AS s ENGINE = Distributed(c, default, s, u);
CREATE MATERIALIZED VIEW t ON CLUSTER c ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) AS v FROM s GROUP BY k;
INSERT INTO d VALUES (1, 0, 1), (1, 1, 2), (2, 0, 10), (2, 1, 20);
CREATE MATERIALIZED VIEW p ON CLUSTER c ORDER BY k POPULATE AS SELECT k, v FROM t WHERE v >= 3;
SELECT * FROM p ORDER BY k;
ALTER TABLE t ADD COLUMN note String;
DELETE FROM t WHERE k = 1;
ALTER TABLE t UPDATE v = 100 WHERE k = 2;
SELECT k, v FROM t;
----
1	3
2	30
2	100

CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE s ON CLUSTER c (k UInt8, u UInt8, v UInt8) ORDER BY k;
CREATE TABLE d AS s ENGINE = Distributed(c, default, s, u);
CREATE MATERIALIZED VIEW t ON CLUSTER c ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) AS v FROM s GROUP BY k;
INSERT INTO d VALUES (1, 0, 1), (1, 1, 2), (2, 0, 10), (2, 1, 20);
DELETE FROM t WHERE _shard_num = 2;
---- error
has no _shard_num

-- Rows change their shard, so no view can answer for that.
CREATE CLUSTER c SHARDS (1, 1);
CREATE TABLE s ON CLUSTER c (k UInt8, u UInt8, v UInt8) ORDER BY k;
CREATE TABLE d AS s ENGINE = Distributed(c, default, s, u);
CREATE MATERIALIZED VIEW t ON CLUSTER c ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(v) AS v FROM s GROUP BY k;
INSERT INTO d VALUES (1, 0, 1), (1, 1, 2), (2, 0, 10), (2, 1, 20);
CREATE MATERIALIZED VIEW m ENGINE = SummingMergeTree ORDER BY n POPULATE AS SELECT _shard_num AS n, count() AS c FROM s GROUP BY n;
ALTER CLUSTER c SHARDS (1);
SELECT _shard_num, count() FROM d GROUP BY 1;
----
1	4

CREATE TABLE t (k Float64) ENGINE = ReplacingMergeTree ORDER BY k;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t, length(toString(k)));
---- error
no float

-- Grants are checked for the local table, and for none behind that.
CREATE TABLE secret (n UInt8) ORDER BY n;
CREATE TABLE x AS secret ENGINE = Distributed(default, default, secret);
CREATE TABLE t AS secret;
CREATE TABLE d AS t ENGINE = Distributed(default, default, t);
DROP TABLE t;
RENAME TABLE x TO t;
INSERT INTO d VALUES (1);
---- error
holds no rows

-- TRUNCATE knows only tables.
CREATE CLUSTER c SHARDS (1, 1); TRUNCATE CLUSTER c
---- error
expected the end of the statement
