SELECT arrayJoin([1, 4, 20]) AS n, 'x' AS s ORDER BY n WITH FILL FROM 2 TO 9 STEP 3
----
1	x
2	
4	x
5	
8	
20	x

SELECT arrayJoin([1, 4]) AS n, n * 7 AS x ORDER BY n DESC WITH FILL
----
4	28
3	0
2	0
1	7

SELECT toDate('2024-01-31') + number * 3 AS d, count() FROM numbers(2) GROUP BY d ORDER BY d WITH FILL TO toDate('2024-02-06')
----
2024-01-31	1
2024-02-01	0
2024-02-02	0
2024-02-03	1
2024-02-04	0
2024-02-05	0

SELECT toDateTime('2024-03-30 00:00:00', 'Europe/Berlin') + number * 255600 AS t FROM numbers(2) ORDER BY t WITH FILL STEP INTERVAL 1 DAY
----
2024-03-30 00:00:00
2024-03-31 00:00:00
2024-04-01 00:00:00
2024-04-02 00:00:00

SELECT number AS n FROM numbers(0) ORDER BY n WITH FILL FROM 1 TO 3
----
1
2

SELECT intDiv(number, 2) AS g, number * 2 AS n, 'x' AS s FROM numbers(4) ORDER BY g, n WITH FILL
----
0	0	x
0	1	
0	2	x
1	4	x
1	5	
1	6	x

SELECT number * 3 AS n, toString(n) AS s, n + 10 AS x FROM numbers(2) ORDER BY n WITH FILL TO 6 INTERPOLATE (s, x AS x * 2)
----
0	0	10
1	0	20
2	0	40
3	3	13
4	3	26
5	3	52

SELECT number * 2 AS n, toString(n) AS s FROM numbers(2) ORDER BY n WITH FILL INTERPOLATE
----
0	0
1	0
2	2

SELECT number / 2 AS f FROM numbers(2) ORDER BY f WITH FILL TO 1 STEP 0.25
----
0
0.25
0.5
0.75

SELECT count(), sum(x) FROM (SELECT number * 5000 AS n, toUInt8(number + 1) AS x FROM numbers(3) ORDER BY n WITH FILL)
----
10001	6
