SELECT number FROM numbers(5) AS a WHERE EXISTS (SELECT 1 FROM numbers(9) AS b WHERE b.number = a.number * 3) ORDER BY 1
----
0
1
2

SELECT number FROM numbers(5) AS a WHERE NOT EXISTS (SELECT * FROM numbers(3) AS b WHERE b.number > a.number AND b.number != 2) ORDER BY 1
----
1
2
3
4

SELECT number, (SELECT max(number) + 1 FROM numbers(7) AS b WHERE intDiv(b.number, 4) = a.number) FROM numbers(3) AS a ORDER BY 1
----
0	4
1	7
2	\N

WITH x -> x * 2 AS twice, (a, b) -> twice(a) + b AS mixed SELECT mixed(number, 1), arrayMap(twice, [number]) FROM numbers(2)
----
1	[0]
3	[2]

SELECT untuple((1, 'a')), untuple(CAST((1, 2), 'Tuple(a Int8, b Int8)')) AS t FORMAT TSVWithNames
----
tupleElement((1, \'a\'), \'1\')	tupleElement((1, \'a\'), \'2\')	t.a	t.b
1	a	1	2

SELECT number FROM numbers(6) WHERE (number % 2, toString(number)) NOT IN (SELECT 1, toString(number) FROM numbers(4)) AND nullIf(number, 0) NOT IN (SELECT 4) ORDER BY 1
----
2
5
