WITH 2 AS two, evens AS (SELECT number * two AS n FROM numbers(3))
SELECT a.n, b.n FROM evens AS a, evens AS b WHERE a.n = b.n + two ORDER BY a.n;
----
2	0
4	2

WITH (SELECT max(number) FROM numbers(5)) AS top SELECT number / top FROM numbers(2);
----
0
0.25

SELECT (SELECT 1, 'a'), (SELECT number FROM numbers(0));
----
(1,'a')	\N

WITH small AS (SELECT number FROM numbers(2)) SELECT number FROM numbers(5) WHERE number IN small;
----
0
1

-- A NULL among the rows matches nothing.
SELECT number NOT IN (SELECT nullIf(number, 1) FROM numbers(2)) FROM numbers(3);
----
0
1
1

SELECT * FROM (SELECT 1 AS n UNION ALL SELECT 2.5 UNION ALL SELECT NULL) ORDER BY n;
----
1
2.5
\N

-- INTERSECT binds more tightly than EXCEPT.
SELECT 1 EXCEPT SELECT 2 INTERSECT SELECT 2;
----
1

SELECT count() FROM (SELECT * FROM (SELECT * FROM system.numbers LIMIT 3 UNION ALL SELECT 7) LIMIT 9);
----
4
