-- NaN and then NULL come last in either direction.
SELECT x FROM values('x Nullable(Float64)', 1, NULL, nan, -inf, 2) ORDER BY x;
----
-inf
1
2
nan
\N

SELECT x FROM values('x Nullable(Float64)', 1, NULL, nan, -inf, 2) ORDER BY x DESC;
----
2
1
-inf
nan
\N

SELECT x FROM values('x Nullable(Float64)', 1, NULL, nan, -inf, 2) ORDER BY x NULLS FIRST;
----
\N
nan
-inf
1
2

SELECT s
FROM values('s String', 'abcdefghijk', 'abcdefghij', 'é', 'abcdefghijka', 'B', 'abcdefghij\0') ORDER BY s DESC;
----
é
abcdefghijka
abcdefghijk
abcdefghij\0
abcdefghij
B

SELECT number FROM numbers(100000) ORDER BY number % 1000 DESC, number LIMIT 2, 3;
----
2999
3999
4999

SELECT number
FROM numbers(1000000) WHERE number % 100000 = 7 LIMIT 3 OFFSET 4 SETTINGS max_threads = 1;
----
400007
500007
600007

SELECT number FROM numbers(5) ORDER BY number LIMIT 0;
----

SELECT number FROM numbers(10, 4) ORDER BY number OFFSET 2;
----
12
13
