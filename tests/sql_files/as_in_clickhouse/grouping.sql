-- Keys may be columns, expressions, aliases or positions.
SELECT number % 3 AS k, number % 2, count(), sum(number)
FROM numbers(20)
GROUP BY k, 2 ORDER BY 1, 2;
----
0	0	4	36
0	1	3	27
1	0	3	30
1	1	4	40
2	0	3	24
2	1	3	33

SELECT number % 3 + 1 AS k, min(number), max(number), avg(number)
FROM numbers(10)
GROUP BY number % 3 ORDER BY k DESC;
----
3	2	8	5
2	1	7	4
1	0	9	4.5

SELECT number % 2 AS k, sum(number) / count() AS mean FROM numbers(9) GROUP BY ALL ORDER BY ALL;
----
0	4
1	4

SELECT number % 4 AS k FROM numbers(10) GROUP BY k HAVING count() > 2 AND sum(number) > 12;
----
1

SELECT number % 4 AS k FROM numbers(10) GROUP BY k ORDER BY sum(number) DESC LIMIT 2;
----
1
0

-- NULL is a key, and aggregates pass over it.
SELECT k, count(), count(v), sum(v), min(v), avg(v), uniqExact(v)
FROM values('k Nullable(String), v Nullable(Int32)', ('a', 1), (NULL, 2), ('a', NULL), (NULL, 2), ('', NULL))
GROUP BY k ORDER BY k;
----
	1	0	\N	\N	\N	0
a	2	1	1	1	1	1
\N	2	2	4	2	2	1

-- Without keys, no rows still give one.
SELECT count(), sum(number), min(number), avg(number), uniqExact(number), max(toString(number)), sum(toNullable(number))
FROM numbers(0);
----
0	0	0	nan	0		\N

SELECT number, count() FROM numbers(0) GROUP BY number;
----

SELECT count(DISTINCT number % 7), uniqExact(number % 2, number % 3), uniqExact(toString(number % 11)), COUNT(*), count(1)
FROM numbers(1000);
----
7	6	11	1000	1000

SELECT min(toDate('2024-02-28') + number), max(toDateTime('2024-02-28 00:00:00', 'UTC') + number), max(toString(number))
FROM numbers(12);
----
2024-02-28	2024-02-28 00:00:11	9

SELECT toTypeName(sum(toUInt8(1))), toTypeName(sum(toInt8(1))), toTypeName(sum(toFloat32(1))), toTypeName(avg(toNullable(1))), toTypeName(count(NULL)), toTypeName(min(toLowCardinality('a')));
----
UInt64	Int64	Float64	Nullable(Float64)	UInt64	String

SELECT DISTINCT number % 2 AS a, number % 4 > 1 AS b FROM numbers(100) ORDER BY a, b;
----
0	0
0	1
1	0
1	1

SELECT count(), sum(c), max(c)
FROM (SELECT number % 200000 AS k, count() AS c
FROM numbers(700000) GROUP BY k);
----
200000	700000	4

SELECT 'all' AS k, count() FROM numbers(5) GROUP BY k;
----
all	5

SELECT number, count() FROM numbers(3) GROUP BY number % 2;
---- error
Code: 215.

SELECT number FROM numbers(3) WHERE sum(number) > 1;
---- error
Code: 184.

SELECT sum(max(number)) FROM numbers(3);
---- error
Code: 184.

SELECT sum(toString(number)) FROM numbers(3);
---- error
Code: 43.
