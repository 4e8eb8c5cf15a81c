SELECT sumMerge(s), uniqExactMerge(u), quantilesExactMerge(0.1, 0.9)(q), argMaxMerge(a) FROM (
  SELECT sumState(number) AS s, uniqExactState(number % 10) AS u, quantilesExactState(0.1, 0.9)(number) AS q,
    argMaxState(toString(number), number) AS a
  FROM numbers(100) GROUP BY number % 7);
----
4950	10	[10,90]	99

SELECT finalizeAggregation(avgMergeState(s)), toTypeName(avgMergeState(s))
FROM (SELECT avgState(number) AS s FROM numbers(10) GROUP BY number % 3);
----
4.5	AggregateFunction(avg, UInt64)

SELECT sumIfMerge(s) FROM (SELECT sumIfState(number, number > 5) AS s FROM numbers(10) GROUP BY number % 3);
----
30

SELECT maxSimpleState(number) AS m, toTypeName(m), m + 1 FROM numbers(10);
----
9	SimpleAggregateFunction(max, UInt64)	10

SELECT arrayReduce('max', [1, 5, 2]), finalizeAggregation(initializeAggregation('sumState', 7));
----
5	7

SELECT bitmapToArray(bitmapAnd(a, b)), bitmapCardinality(bitmapOr(a, b)), bitmapContains(a, 3), bitmapToArray(bitmapXor(a, b))
FROM (SELECT bitmapBuild([1, 2, 3]) AS a, bitmapBuild([3, 4]) AS b);
----
[3]	4	1	[1,2,4]

SELECT groupBitmapOr(b), groupBitmapAnd(b)
FROM (SELECT groupBitmapState(toUInt32(number % 10)) AS b FROM numbers(12) GROUP BY number < 10);
----
10	2

SELECT sum(number) FILTER (WHERE number % 2 = 0), sumDistinctIf(number % 3, number > 1), maxOrNullIf(number, 0) FROM numbers(10);
----
20	3	\N

SELECT quantileMerge(s), quantileMerge(0.2)(s) FROM (SELECT quantileState(0.9)(number) AS s FROM numbers(11));
----
5	2

-- A group of only empty sets is still a group.
SELECT k, uniqExactMerge(s), uniqExactArray(a), sumDistinctArray(a)
FROM (SELECT number % 2 AS k, uniqExactState(if(k = 0, NULL, number % 6)) AS s, groupArrayIf(number % 4, k = 1) AS a
      FROM numbers(100) GROUP BY k, number % 5)
GROUP BY k ORDER BY k;
----
0	0	0	0
1	3	2	4
