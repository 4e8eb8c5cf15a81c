SELECT a + 1 AS b, number AS a, (b * 2 AS c) + c FROM numbers(2) WHERE c > 2;
----
2	1	8

-- An alias hides a column, except in its own definition.
SELECT number + 10 AS number FROM numbers(3) WHERE number > 10;
----
11
12

SELECT t.x, t.* FROM (SELECT number AS x, 'a' AS `two words` FROM numbers(1)) AS t;
----
0	0	a

SELECT count()
FROM (SELECT *
FROM (SELECT number FROM numbers(10) WHERE number > 2) ORDER BY number LIMIT 5) WHERE number % 2 = 0;
----
2

DESCRIBE (SELECT 1 + 2, -1 AS minus, 'a', count(), SUM(number), 1.5 IN (1, 2), NULL FROM numbers(1));
----
plus(1, 2)	UInt16					
minus	Int8					
\'a\'	String					
count()	UInt64					
SUM(number)	UInt64					
in(1.5, (1, 2))	UInt8					
NULL	Nullable(Nothing)					

SELECT nmber FROM numbers(1);
---- error
Code: 47.

SELECT cuont() FROM numbers(1);
---- error
Code: 46.

SELECT 1 AS a, 2 AS a;
---- error
Code: 179.

SELECT 1 FROM numbers(1) WHERE 'a';
---- error
Code: 59.

SELECT 1 FROM;
---- error
Code: 62.

SELECT 1 SETTINGS max_thread = 1;
---- error
Code: 115.

SELECT * FROM trips;
---- error
Code: 60.
