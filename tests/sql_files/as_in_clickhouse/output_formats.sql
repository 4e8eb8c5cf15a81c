SELECT 'a"b,\t/' AS `s"`, 1.5 AS f, NULL AS n, toDate('2024-01-02') AS d, true AS b FORMAT CSVWithNames;
----
"s""","f","n","d","b"
"a""b,	/",1.5,\N,"2024-01-02",true

SELECT 'a"b,\t\\' AS s, toDate('2024-01-02') AS d FORMAT TSVWithNamesAndTypes;
----
s	d
String	Date
a"b,\t\\	2024-01-02

SELECT 'a"b,\t/\x01' AS s, nan AS f, NULL AS n, toDate('2024-01-02') AS d, toInt64(-5) AS i, false AS b FORMAT JSONEachRow;
----
{"s":"a\"b,\t\/\u0001","f":null,"n":null,"d":"2024-01-02","i":-5,"b":false}

SELECT number * 50 AS n, toString(number) AS text, nullIf(number, 1) AS gap
FROM numbers(3) FORMAT PrettyCompact;
----
   ┌───n─┬─text─┬──gap─┐
1. │   0 │ 0    │    0 │
2. │  50 │ 1    │ ᴺᵁᴸᴸ │
3. │ 100 │ 2    │    2 │
   └─────┴──────┴──────┘

SELECT 1, 2 FORMAT CSV SETTINGS format_csv_delimiter = ';';
----
1;2

SELECT 1, 2 SETTINGS format_csv_delimiter = ';' FORMAT CSV;
----
1;2

SELECT 1 FORMAT `Null`;
----

SELECT 1 FORMAT CVS;
---- error
Code: 73.

SELECT 1 AS a, 'x y' AS `b=c`, [toDate('2024-03-05')] AS d, NULL AS e FORMAT JSONCompactEachRowWithNamesAndTypes;
----
["a", "b=c", "d", "e"]
["UInt8", "String", "Array(Date)", "Nullable(Nothing)"]
[1, "x y", ["2024-03-05"], null]

SELECT 1 AS a, 'x y' AS `b=c`, [toDate('2024-03-05')] AS d, NULL AS e FORMAT TSKV;
----
a=1	b\=c=x y	d=['2024-03-05']	e=\N

SELECT 1 AS a, 'x y' AS `b=c`, [toDate('2024-03-05')] AS d, NULL AS e FORMAT Vertical;
----
Row 1:
──────
a:   1
b=c: x y
d:   ['2024-03-05']
e:   ᴺᵁᴸᴸ
