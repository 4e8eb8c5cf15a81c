EXPLAIN SELECT k FROM (SELECT number % 3 AS k, count() AS c, sum(number) FROM numbers(10) GROUP BY k)
ORDER BY c DESC LIMIT 2 SETTINGS use_top_n = 1, use_simplification = 1;
----
Limit 2
  Sort by c DESC, keeping the top 2
    Compute modulo(number, 3) AS k, count() AS c
      Aggregate count() by modulo(number, 3)
        Read number from numbers(10)

EXPLAIN SELECT count() FROM (SELECT number + 1 AS n FROM numbers(10)) WHERE n > 2
SETTINGS use_statistics_pruning = 1, use_filter_pushdown = 1, use_simplification = 0;
----
Compute count()
  Aggregate count() by nothing
    Compute nothing
      Filter greater(plus(number, 1), 2)
        Read number from numbers(10), pruning by greater(plus(number, 1), 2)

EXPLAIN PIPELINE SELECT number % 3 AS k, count() FROM numbers(10) WHERE number > 2 GROUP BY k ORDER BY k
SETTINGS max_threads = 3;
----
Read numbers(10) × 3
  Filter × 3
  Compute × 3
  Group × 3
Merge groups
  Collect × 3
Sort
  Write, in order

-- Threads keep the order of the rows, and an error past the limit is not the query's.
SELECT number, intDiv(1, 400000 - number) FROM numbers(1e12) WHERE number % 100000 = 0 LIMIT 3
SETTINGS max_threads = 8;
----
0	0
100000	0
200000	0

SELECT count(), round(avg(x), 1), round(sqrt(avg(pow(x - 5, 2))), 1), uniqExact(r) > 990000
FROM (SELECT randNormal(5, 2) AS x, rand() AS r FROM numbers(1000000));
----
1000000	5	2	1

EXPLAIN SYNTAX SELECT k, sum(b) AS total FROM (
    SELECT k, (n + 2) - 2 AS b FROM (SELECT number AS n, n % 3 AS k FROM numbers(9) ORDER BY n DESC)
    WHERE 1 = 1 AND NOT (n < 2))
GROUP BY k ORDER BY total LIMIT 2 SETTINGS use_simplification = 1, use_filter_pushdown = 1
----
SELECT modulo(t1.number, 3) AS k, sum(t1.number) AS total
FROM numbers(9) AS t1
WHERE greaterOrEquals(t1.number, 2)
GROUP BY modulo(t1.number, 3)
ORDER BY sum(t1.number)
LIMIT 2

EXPLAIN SELECT lower(s), count() FROM (SELECT toString(number) AS s FROM numbers(9)) WHERE lower(s) != '1'
GROUP BY 1 SETTINGS use_simplification = 1, use_filter_pushdown = 1, use_statistics_pruning = 0
----
Compute lower(s), count()
  Aggregate count() by lower(CAST(number, \'String\')) AS lower(s)
    Filter notEquals(lower(CAST(number, \'String\')), \'1\')
      Compute lower(CAST(number, \'String\'))
        Read number from numbers(9)
