SELECT number,
       nmber FROM numbers(1);
---- error
Did you mean 'number'?
line 2, column 8

SELECT cuont() FROM numbers(1);
---- error
Did you mean 'count'?

SELECT 1 FROM numbers(1) GROUP number;
---- error
Code: 62.
line 1, column 26

SELECT 'open;
---- error
Code: 62.
line 1, column 8

SELECT a + 1 AS b, b + 1 AS a;
---- error
defined through itself

SELECT * FROM numbers(1) NATURAL JOIN numbers(2);
---- error
NATURAL is not supported

SELECT number FROM numbers(3) LIMIT -1;
---- error
LIMIT must be a whole number

SELECT * FROM values('age UInt8', 30, 300);
---- error
Row 2, column age
300

-- Where an aggregate cannot stand, a name that is also an aggregate's alias means the column.
SELECT sum(number) AS number, max(number) FROM numbers(5) WHERE number > 2;
----
7	4

SELECT groupArray(number) FROM numbers(10000000) SETTINGS max_memory_usage = '5M';
---- error
Code: 241.
max_memory_usage

SELECT sum(number) FROM numbers(1e15) SETTINGS max_execution_time = 0.05;
---- error
Code: 159.

SELECT count() FROM numbers(6) GROUP BY ROLLUP((number % 2, number % 3));
---- error
GROUPING SETS

SELECT any(number) RESPECT NULLS FROM numbers(6);
---- error
RESPECT NULLS is not supported

SELECT (SELECT number FROM numbers(2));
---- error
more than one row

SELECT (SELECT x) FROM (SELECT 1 AS x);
---- error
supported only in its WHERE

SELECT 1 UNION ALL SELECT 1, 2;
---- error
one has 1 and another 2

SELECT * FROM numbers(2) WHERE row_number() OVER () = 1;
---- error
Use QUALIFY

SELECT x FROM (SELECT [1] AS a, [1, 2] AS b) ARRAY JOIN a AS x, b AS y;
---- error
equally long

SELECT toDate('2149-01-01') + INTERVAL 1 YEAR;
---- error
outside the years that Date holds
