-- Only the final total has to fit.
SELECT sum(x) FROM values('x Int64', 9223372036854775807, 9223372036854775807, -9223372036854775807);
----
9223372036854775807

SELECT sum(x) FROM values('x UInt64', 18446744073709551615, 1);
---- error
sum(x)
sumWithOverflow

SELECT sumWithOverflow(x), avg(x) FROM values('x UInt64', 18446744073709551615, 18446744073709551615);
----
18446744073709551614	18446744073709552000

SELECT sum(x) FROM values('x UInt64', 18446744073709551615, 2) SETTINGS strict_values = 0;
----
1

SELECT sum(x) FROM values('x Float64', 1e300, 1, -1e300, 1e-300);
----
1

SELECT sum(0.1), avg(0.1) FROM numbers(1000000);
----
100000	0.1

SELECT sum(x), avg(x) FROM values('x Float64', 1.7e308, 1.7e308);
----
inf	1.7e308

SELECT k, sum(x), min(x), max(x), count()
FROM values('k UInt8, x Float64', (1, nan), (1, 2), (2, nan), (3, inf), (3, -inf)) GROUP BY k ORDER BY k;
----
1	nan	2	2	2
2	nan	nan	nan	1
3	nan	-inf	inf	2

-- -0 and 0 are one key, and so are all NaNs.
SELECT x, count(), uniqExact(x) FROM values('x Float64', -0., 0., nan, -nan) GROUP BY x ORDER BY x;
----
0	2	1
nan	2	1
