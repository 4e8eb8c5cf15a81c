INSERT INTO FUNCTION file('a.csv', CSVWithNames, 'id UInt8, name String') VALUES (1, 'x'), (2, 'y,"');
INSERT INTO FUNCTION file('a.csv', CSVWithNames, 'id UInt8, name String') SELECT 3, '';
SELECT * FROM file('a.csv');
----
1	x
2	y,"
3	

-- A failed insert leaves the file as it was, however far it got.
INSERT INTO FUNCTION file('a.csv', CSV, 'id UInt16, name String') SELECT number, 'z' FROM numbers(70000);
---- error
Row 65537, column id
65536

SELECT count() FROM file('a.csv');
----
3

INSERT INTO FUNCTION file('a.parquet') SELECT 1 AS x;
INSERT INTO FUNCTION file('a.parquet') SELECT 2 AS x;
---- error
engine_file_truncate_on_insert

SET engine_file_truncate_on_insert = 1;
INSERT INTO FUNCTION file('a.parquet') SELECT intDiv(1, 2000000 - number) AS x FROM numbers(3000000);
---- error
Division by zero

INSERT INTO FUNCTION file('a.parquet') SELECT x + 1 AS x FROM file('a.parquet')
SETTINGS engine_file_truncate_on_insert = 1;
SELECT x FROM 'a.parquet';
----
2

INSERT INTO FUNCTION file('typed.tsv', TSVWithNamesAndTypes) SELECT toUInt8(7) AS n, '007' AS s;
SELECT toTypeName(n), s FROM file('typed.tsv', TSVWithNamesAndTypes);
----
UInt8	007
