-- The columns of files are Nullable, so the arrays made of them are too.
INSERT INTO FUNCTION file('t.csv', CSVWithNames) SELECT * FROM values('n UInt8, s Nullable(String)', (1, 'a b'), (2, NULL));
SELECT splitByChar(' ', s) AS a, length(a), a[1], arrayMap(x -> upper(x), a), arrayCount(x -> x = '', a) FROM 't.csv';
----
['a','b']	2	a	['A','B']	0
\N	\N	\N	\N	\N

SELECT n, arrayJoin(splitByChar(' ', s)) FROM 't.csv';
----
1	a
1	b

SELECT has(splitByChar(' ', s) AS a, ''), indexOf(a, ''), countEqual(a, ''), arrayPushBack(a, 'c'),
       arrayResize(a, 1), arrayShiftLeft(a, 1), arrayRemove(a, 'a'), arrayWithConstant(length(s), 0),
       arrayReduce('count', a)
FROM 't.csv';
----
0	0	0	['a','b','c']	['a']	['b','']	['b']	[0,0,0]	2
\N	\N	\N	\N	\N	\N	\N	\N	\N

SELECT groupArrayArray(splitByChar(' ', s)), cityHash64(splitByChar(' ', max(s))) = cityHash64(['a', 'b']) FROM 't.csv';
----
['a','b']	1
