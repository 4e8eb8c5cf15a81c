SELECT number % 2 AS k, number FROM numbers(6)
QUALIFY row_number() OVER (PARTITION BY k ORDER BY number DESC) = 1 ORDER BY k;
----
0	4
1	5

SELECT number % 2 AS k, sum(number) / sum(sum(number)) OVER () FROM numbers(5) GROUP BY k ORDER BY k;
----
0	0.6
1	0.4

SELECT lagInFrame(number) OVER w, leadInFrame(number, 1, 9) OVER w, first_value(number) OVER w,
       last_value(number) OVER w, groupArray(number) OVER w
FROM numbers(1, 3) WINDOW w AS (ORDER BY number ROWS BETWEEN 1 PRECEDING AND CURRENT ROW);
----
0	9	1	1	[1]
1	9	1	2	[1,2]
2	9	2	3	[2,3]

-- A condition outside must not change what the window sees.
SELECT * FROM (SELECT number, count() OVER () FROM numbers(4)) WHERE number = 2;
----
2	4
