SELECT number % 3 AS k, number FROM numbers(20) ORDER BY number DESC LIMIT 2 BY k;
----
1	19
0	18
2	17
1	16
0	15
2	14

SELECT number % 3 AS k, number FROM numbers(20) ORDER BY number LIMIT 1, 2 BY k LIMIT 4;
----
0	3
1	4
2	5
0	6

SELECT toString(number % 2) AS k, count() FROM numbers(20) GROUP BY k, number % 6 ORDER BY ALL LIMIT 1 BY k;
----
0	3
1	3

SELECT intDiv(number, 3) AS k FROM numbers(100000) ORDER BY k LIMIT 4 WITH TIES;
----
0
0
0
1
1
1

SELECT count() FROM (SELECT number % 7 AS k FROM numbers(100000) ORDER BY k DESC LIMIT 5 WITH TIES);
----
14285

-- Sorted input is grouped as it streams.
SELECT count(), sum(c * k), sum(u) FROM (
  SELECT k, j, count() AS c, uniqExact(n % 5) AS u
  FROM (SELECT number % 1000 AS k, number % 3 AS j, number AS n FROM numbers(50000) ORDER BY k)
  GROUP BY j, k);
----
3000	24975000	3000

SELECT number % 2 AS k, groupArray(number), any(number), anyLast(number)
FROM (SELECT number FROM numbers(7) ORDER BY number DESC) GROUP BY k ORDER BY k;
----
0	[6,4,2,0]	6	0
1	[5,3,1]	5	1
