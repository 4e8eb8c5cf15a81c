SELECT * EXCEPT b FROM values('a UInt8, b UInt8, ab UInt8', (1, 2, 3)) FORMAT TSVWithNames;
----
a	ab
1	3

SELECT * REPLACE (a + 10 AS a) FROM values('a UInt8, b UInt8', (1, 2)) FORMAT TSVWithNames;
----
a	b
11	2

SELECT COLUMNS('^a') APPLY max APPLY (x -> x * 2) FROM values('a UInt8, b UInt8, ab UInt8', (1, 2, 3));
----
2	6

SELECT * FROM (SELECT 1 AS k, 2 AS x) AS l JOIN (SELECT 3 AS x, 1 AS k) AS r USING k FORMAT TSVWithNames;
----
k	x	r.x
1	2	3

SELECT r.* FROM (SELECT 1 AS k) AS l CROSS JOIN (SELECT 3 AS x, 4 AS y) AS r;
----
3	4

SELECT tuple(*), concat(t.*), cityHash64(*) FROM (SELECT 'a' AS x, 'b' AS y) AS t;
----
('a','b')	ab	7468329322676821011
