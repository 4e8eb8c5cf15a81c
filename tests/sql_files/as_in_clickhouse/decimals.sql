SELECT toDecimal32('1.25', 2) AS a, toDecimal64('-0.005', 3) AS b, a + b, a - 1, a * b, b / a, toTypeName(a * b);
----
1.25	-0.005	1.245	0.25	-0.00625	-0.004	Decimal(18, 5)

SELECT toDecimal128('123456789012345678901234.5678', 4) AS d, -d, d + d, round(d, 2), floor(d), toFloat64(d), d > 1;
----
123456789012345678901234.5678	-123456789012345678901234.5678	246913578024691357802469.1356	123456789012345678901234.57	123456789012345678901234	1.2345678901234569e23	1

SELECT toDecimal32('2.5', 1) AS d, d = 2.5, d = toDecimal64('2.50', 2), toInt8(d), toString(d), d * 0.5, abs(-d);
----
2.5	1	1	2	2.5	1.25	2.5

SELECT sum(d), toTypeName(sum(d)), avg(d), min(d), max(d), quantileExact(d), uniqExact(d)
FROM values('d Decimal(9, 2)', '0.10', '0.20', '-7', '9999999.99', '0.1');
----
9999993.39	Decimal(38, 2)	1999998.678	-7	9999999.99	0.1	4

SELECT d, count() FROM values('d Nullable(Decimal(30, 1))', '1.5', '-2', NULL, '1.50') GROUP BY d ORDER BY d;
----
-2	1
1.5	2
\N	1
