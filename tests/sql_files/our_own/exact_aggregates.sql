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

-- Powers that no Float64 could hold survive the merge of threads.
SELECT round(kurtPop(x * 1e80), 6), round(corr(x * 1e160, x * 1e160), 6), round(avgWeighted(x * 1e-170, x * 1e-170) * 1e170, 6)
FROM (SELECT number % 10 + 1 AS x FROM numbers(1000000));
----
1.775758	1	7

-- The first value lies far from all others.
SELECT round(varPop(x), 2), round(covarPop(x, -x), 2)
FROM (SELECT if(number = 0, 1e9, number % 1000 / 1000) AS x FROM numbers(10000000)) SETTINGS max_threads = 1;
----
99999989900.18	-99999989900.18

SELECT avgWeighted(x, 1) FROM values('x Float64', 1e30, 1, 2, -1e30);
----
0.75

-- The dividend, scaled, is past 128 bits.
SELECT sum(x) / sum(y), -sum(x) / toDecimal128('3e19', 18) FROM values('x Decimal(38, 18), y Decimal(38, 18)', ('1250.5', '2'));
----
625.25	-0.000000000000000041

SELECT toDecimal128('1e19', 18) / toDecimal128('0.1', 18);
---- error
does not fit Decimal(38, 18)

SELECT sequenceMatch('(?1)(?t>1)(?2)')(t, e = 1, e = 2), sequenceMatch('(?1)(?t<=1)(?2)')(t, e = 1, e = 2)
FROM values('t DateTime64(3), e UInt8', ('2024-01-01 00:00:00', 1), ('2024-01-01 00:00:01.001', 2));
----
1	0
