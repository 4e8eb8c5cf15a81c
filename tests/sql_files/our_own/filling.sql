-- NULL sorts last, also where there is no other key.
SELECT arrayJoin([NULL, nullIf(1, 1)]) AS x ORDER BY x WITH FILL FROM 0 TO 2;
----
0
1
\N
\N
