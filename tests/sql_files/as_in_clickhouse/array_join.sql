SELECT n, x FROM (SELECT number AS n, range(number) AS a FROM numbers(3)) ARRAY JOIN a AS x;
----
1	0
2	0
2	1

SELECT n, a FROM (SELECT number AS n, range(number) AS a FROM numbers(2)) LEFT ARRAY JOIN a;
----
0	0
1	0

SELECT x, i FROM (SELECT ['a', 'b'] AS a) ARRAY JOIN a AS x, arrayEnumerate(a) AS i;
----
a	1
b	2

SELECT arrayJoin([1, 2, 2]) AS x, count() FROM numbers(2) GROUP BY x ORDER BY x;
----
1	2
2	4

SELECT arrayJoin(groupArray(number)) + 1 FROM numbers(2);
----
1
2

SELECT arrayJoin(map('a', 1, 'b', 2)) AS pair WHERE pair.2 > 1;
----
('b',2)

SELECT arrayMap(x -> if(x = 0, -1, intDiv(number, x)), [0, 2]) FROM numbers(4, 2);
----
[-1,2]
[-1,2]

SELECT arrayMap(x -> x + number % 2, [1, 2]) AS a FROM numbers(2) GROUP BY number % 2 ORDER BY a;
----
[1,2]
[2,3]
