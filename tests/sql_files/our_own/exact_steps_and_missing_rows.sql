-- A row that lies just on the edge of a RANGE is within it, though no float holds its key.
SELECT DISTINCT n FROM (SELECT toDecimal64(number, 2) / 10 AS x, count() OVER (ORDER BY x RANGE 1 PRECEDING) AS n FROM numbers(400))
WHERE x >= 1;
----
11

SELECT DISTINCT n FROM (SELECT toDecimal128(number, 4) / 10 AS x, count() OVER (ORDER BY x DESC RANGE BETWEEN 0.3 PRECEDING AND 0.75 FOLLOWING) AS n FROM numbers(400))
WHERE x BETWEEN 1 AND 30;
----
11

SELECT DISTINCT n FROM (SELECT number, count() OVER (ORDER BY fromUnixTimestamp64Milli(toInt64(1700000000000 + number * 100)) RANGE 0.3 PRECEDING) AS n FROM numbers(400))
WHERE number >= 3;
----
4

SELECT count() OVER (ORDER BY toDecimal128(number + 100, 18) RANGE 1 PRECEDING) FROM numbers(2);
---- error
RANGE with an offset takes decimals of up to 19 digits

-- A step that a date cannot take would fill nothing.
SELECT toDate('2020-01-31') + number * 2 AS x FROM numbers(2) ORDER BY x WITH FILL STEP INTERVAL 1 HOUR;
---- error
The STEP of a date must be a whole number of days

SELECT toDate('2020-01-31') + number * 2 AS x FROM numbers(2) ORDER BY x WITH FILL STEP INTERVAL 24 HOUR;
----
2020-01-31
2020-02-01
2020-02-02

-- A tuple of zeros would pass for a row that the subquery found.
SELECT (SELECT (b.number + 1, 5) FROM numbers(2) AS b WHERE b.number = a.number) FROM numbers(3) AS a;
---- error
The subquery gave no row

SELECT if(a.number < 2, (SELECT (b.number + 1, 5) FROM numbers(2) AS b WHERE b.number = a.number), (9, 9)) FROM numbers(3) AS a;
----
(1,5)
(2,5)
(9,9)

-- No rows have no distinct values, however the function is spelled.
SELECT (SELECT UNIQ(b.number) FROM numbers(1) AS b WHERE b.number = a.number) FROM numbers(2) AS a ORDER BY number
----
1
0
