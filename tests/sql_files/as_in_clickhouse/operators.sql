SELECT 1 + 2 * 3, (1 + 2) * 3, 7 % 4, 7 / 2, -7 DIV 2, -2 - -2, NOT 1 = 2, 1 < 2 AND 2 < 1 OR 1, 1 ? 'a' : 'b', 'a' || 'b';
----
7	9	3	3.5	-3	0	1	1	a	ab

SELECT 1 / 0, -1 / 0, 0 / 0, 1e21, 1e-7, 0.1 + 0.2, 0xFF, 18446744073709551615, -9223372036854775808, 1_000;
----
inf	-inf	nan	1e21	1e-7	0.30000000000000004	255	18446744073709551615	-9223372036854775808	1000

SELECT NULL AND 0, NULL AND 1, NULL OR 1, NULL OR 0, NOT NULL, NULL = NULL, NULL IS NULL, 1 IS NOT NULL;
----
0	\N	1	\N	\N	\N	1	1

SELECT number BETWEEN 1 AND 2, number NOT BETWEEN 1 AND 2, number IN (0, 3, 300, -1), number NOT IN (1)
FROM numbers(4);
----
0	1	1	1
1	0	0	0
1	0	0	1
0	1	1	1

SELECT CASE WHEN number = 0 THEN 'zero' WHEN number = 1 THEN 'one' END, CASE number WHEN 2 THEN 20 ELSE -1 END
FROM numbers(3);
----
zero	-1
one	-1
\N	20

-- A branch that a row does not take raises no error.
SELECT if(number = 0, 0, intDiv(6, number)), number != 0 AND 6 % number = 0 FROM numbers(3);
----
0	0
6	1
3	1

SELECT 'abc' LIKE 'a%', 'abc' LIKE '_b_', 'a%c' LIKE 'a\\%c', 'abc' NOT LIKE '%d%', 'ÉCOLE' ILIKE 'éc%', 'a.c' LIKE 'a.c', 'abc' LIKE 'a.c', 'é' LIKE '_';
----
1	1	1	1	1	1	0	1

SELECT round(2.5), round(3.5), round(-1.25, 1), round(1250, -2), floor(-1.5), ceil(1.21, 1), round(12.345, 2);
----
2	4	-1.2	1300	-2	1.3	12.34

SELECT toUInt8(300), CAST(-1.9 AS Int8), '12'::UInt16, CAST('2024-03-05' AS Date), toFloat32('0.1'), toString(true), toInt32OrNull('x'), CAST(NULL AS Nullable(Int8));
----
44	-1	12	2024-03-05	0.1	true	\N	\N

SELECT 18446744073709551615 > -1, 9007199254740993 = 9007199254740992., toDate('2024-03-05') < '2024-03-06';
----
1	0	1

SELECT /* a comment */ 'it''s\n', "a b" FROM (SELECT 1 AS `a b`) -- and another
----
it\'s\n	1

SELECT intDiv(1, number) FROM numbers(1);
---- error
Code: 153.

SELECT 'a' + 1;
---- error
Code: 43.

SELECT toInt8OrNull('300'), toUInt8OrZero('-1'), NULL IS TRUE, 1 IS NOT FALSE, substring('abcdef' FROM 2 FOR 3);
----
\N	0	0	1	bcd

-- NULL equals nothing, also as a field of a tuple.
SELECT (1, nullIf(number, 0)) AS pair, pair IN ((1, NULL), (1, 1)), pair NOT IN ((1, NULL), (1, 1)) FROM numbers(2);
----
(1,NULL)	0	1
(1,1)	1	0

-- Text that is not UTF-8.
SELECT materialize('a\xffb') ILIKE 'A%', materialize('a\xffb') ILIKE '%B';
----
1	1
