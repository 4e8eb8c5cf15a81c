SELECT town, kind, sum(n) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY ROLLUP(town, kind) ORDER BY ALL;
----
	0	40
a	0	30
a	1	10
a	2	20
b	0	5
b	1	5
c	0	5
c	2	5

SELECT town, kind, uniqExact(n), grouping(town, kind) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY town, kind WITH CUBE ORDER BY ALL;
----
	0	3	3
	1	2	2
	2	2	2
a	0	2	1
a	1	1	0
a	2	1	0
b	0	1	1
b	1	1	0
c	0	1	1
c	2	1	0

SELECT town, kind, count(), grouping(kind) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY GROUPING SETS ((town), (kind), ()) HAVING count() > 1 ORDER BY ALL;
----
	0	4	1
	1	2	0
	2	2	0
a	0	2	1

-- A key that is also an argument keeps its values there.
SELECT kind, sum(kind), groupArraySorted(9)(town) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY ROLLUP(kind) ORDER BY ALL;
----
0	6	['a','a','b','c']
1	2	['a','b']
2	4	['a','c']

SELECT town, avg(n) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY town WITH TOTALS ORDER BY town LIMIT 2 FORMAT JSONEachRow;
----
{"town":"a","avg(n)":15}
{"town":"b","avg(n)":5}

SELECT upper(town), kind + 1, max(n) FROM values('town String, kind UInt8, n Int32', ('a', 1, 10), ('a', 2, 20), ('b', 1, 5), ('c', 2, 5))
GROUP BY ALL ORDER BY ALL;
----
A	2	10
A	3	20
B	2	5
C	3	5

SELECT number % 2 AS k, count() FROM numbers(0) GROUP BY GROUPING SETS ((k), ());
----
0	0
