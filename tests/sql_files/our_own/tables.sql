-- Rows may follow their format. A gap stands for the default.
CREATE TABLE t (id UInt8, s String DEFAULT 'none', twice DEFAULT id * 2);
INSERT INTO t FORMAT JSONEachRow {"id": 1} {"id": 2, "s": "a;b"};
SELECT *, toTypeName(twice) FROM t
----
1	none	2	UInt16
2	a;b	4	UInt16

INSERT INTO FUNCTION file('rows.csv', CSVWithNames) SELECT 'x' AS s, 3 AS id;
CREATE TABLE t (id UInt8, s String, twice DEFAULT id * 2);
INSERT INTO t FROM INFILE 'rows.csv';
SELECT * FROM t
----
3	x	6

CREATE TABLE t (id UInt8, years UInt8);
INSERT INTO t VALUES (1, 30), (2, 300)
---- error
Row 2, column years
300

CREATE TABLE t (e Enum('a', 'b'));
INSERT INTO t SELECT 'c'
---- error
'c' is not a member of Enum8('a' = 1, 'b' = 2)

CREATE TABLE t (height UInt8);
INSERT INTO t (heigth) VALUES (1)
---- error
Did you mean 'height'?

CREATE TABLE t (a UInt8);
CREATE TABLE t (a UInt8)
---- error
Code: 57.

CREATE VIEW v AS SELECT 1;
CREATE OR REPLACE VIEW v AS SELECT * FROM v;
SELECT * FROM v
---- error
nested 250 deep

-- An error points into the text of the view.
CREATE TABLE t (a UInt8);
CREATE VIEW v AS SELECT a FROM t;
DROP TABLE t;
SELECT * FROM v
---- error
There is no table 't'.
SELECT a FROM t

CREATE TABLE t AS SELECT 1 AS a;
CREATE TEMPORARY TABLE t AS SELECT 2 AS a;
SET param_table = 't', param_column = 'a';
SELECT {column:Identifier}, (SELECT a FROM default.t) FROM {table:Identifier}
----
2	1

SET max_threads = 3;
SHOW CHANGED SETTINGS LIKE 'max%'
----
max_threads	UInt64	3

SET extremes = 0;
SET extremes = 1
---- error
extremes is supported only with the value 0

-- No rows count as 0, as they do without the outer column.
SELECT number, (SELECT count() FROM numbers(3) AS b WHERE b.number = a.number * 2),
    (SELECT toString(number) FROM numbers(2) AS b WHERE a.number = b.number)
FROM numbers(3) AS a
----
0	1	0
1	1	1
2	0	\N

SELECT (SELECT number FROM numbers(4) AS b WHERE b.number % 2 = a.number) FROM numbers(2) AS a
---- error
more than one row

SELECT (SELECT count() FROM numbers(4) AS b WHERE b.number < a.number) FROM numbers(2) AS a
---- error
only in equalities

SELECT sum(n) FROM values('n UInt128', '340282366920938463463374607431768211455', '1')
---- error
The sum does not fit UInt128

SELECT toUInt8(254) AS n ORDER BY n WITH FILL FROM 250 STEP 3
----
250
253
254

SELECT number FROM numbers(2) ORDER BY number WITH FILL STEP 0
---- error
STEP must be above 0

DESCRIBE format(Values, '(1, \'a\', [1.5, 2], (1, NULL)), (2.5, NULL, [], (3, true))')
----
c1	Nullable(Float64)					
c2	Nullable(String)					
c3	Array(Nullable(Float64))					
c4	Tuple(Nullable(Int64), Nullable(Bool))					

SELECT number AS n FROM numbers(1) ORDER BY n WITH FILL TO 1000000000000 LIMIT 2, 2
----
2
3
