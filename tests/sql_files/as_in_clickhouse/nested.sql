SELECT [1, 300, NULL] AS a, toTypeName(a), (1, 'it''s', [2.5]) AS t, toTypeName(t), map('k', [1]) AS m, toTypeName(m);
----
[1,300,NULL]	Array(Nullable(UInt16))	(1,'it\'s',[2.5])	Tuple(UInt8, String, Array(Float64))	{'k':[1]}	Map(String, Array(UInt8))

SELECT [7, 8, 9] AS a, a[1], a[-1], a[number + 4], length(a), has(a, 8), empty([]) FROM numbers(1);
----
[7,8,9]	7	9	0	3	1	1

SELECT CAST((1, 'x'), 'Tuple(n UInt8, s String)') AS t, t.1, t.s, tupleElement(t, 'n');
----
(1,'x')	1	x	1

SELECT map('b', 2, 'a', 1) AS m, m['a'], m['z'], mapKeys(m), mapValues(m), mapContains(m, 'b');
----
{'b':2,'a':1}	1	0	['b','a']	[2,1]	1

SELECT [1, 2] < [1, 2, 0], (1, 'b') > (1, 'a'), [1] = [1.0], (1, 2) IN ((1, 2), (3, 4)), arraySort([3, NULL, -1]);
----
1	1	1	1	[-1,3,NULL]

SELECT [number % 2, 1] AS a, (number % 2, 'x') AS t, count() FROM numbers(5) GROUP BY a, t ORDER BY a DESC;
----
[1,1]	(1,'x')	2
[0,1]	(0,'x')	3

SELECT CAST('[1, 2]', 'Array(Float32)'), CAST([1, 2], 'Array(String)'), toString(['a\tb']);
----
[1,2]	['1','2']	[\'a\\tb\']

SELECT [toDate('2024-03-01')] AS a, (1, 'q"') AS t, map('k', NULL) AS m FORMAT JSONEachRow;
----
{"a":["2024-03-01"],"t":[1,"q\""],"m":{"k":null}}

SELECT ['a', 'b"'] AS a, map(1, 2) AS m FORMAT CSV;
----
"['a','b""']","{1:2}"

SELECT min(a), max(a), uniqExact(a), sumArray(a), sumForEach(a) FROM values('a Array(Int8)', [1, 2], [], [-1, 2, 3], [1, 2]);
----
[]	[1,2]	3	10	[1,6,3]

-- NULL and NaN within a value lose to all others, in either direction.
SELECT max((a, b)), min((a, b)), argMax(b, (a, b)), argMin(b, (a, b))
FROM values('a Nullable(Float64), b String', (1, 'a'), (NULL, 'b'), (nan, 'n'), (5, 'c'));
----
(5,'c')	(1,'a')	c	a

SELECT b FROM values('a Nullable(Int8), b String', (1, 'a'), (NULL, 'b'), (5, 'c')) ORDER BY (a, b) DESC;
----
c
a
b

SELECT b FROM values('a Nullable(Int8), b String', (1, 'a'), (NULL, 'b'), (5, 'c')) ORDER BY [a] NULLS FIRST;
----
b
a
c

SELECT m.keys, m.values, a.size0, n.null FROM (SELECT map('a', 1) AS m, [5, 6] AS a, toNullable(1) AS n);
----
['a']	[1]	2	0
