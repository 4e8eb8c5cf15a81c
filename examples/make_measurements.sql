-- Two files of ten million readings each, from 20 weather stations.
SET engine_file_truncate_on_insert = 1;

INSERT INTO FUNCTION file('measurements-1.parquet')
SELECT concat('Station ', toString(100 + id)) AS station, round(id + randNormal(0, 10), 1) AS measure
FROM (SELECT rand() % 20 AS id FROM numbers(10000000));

INSERT INTO FUNCTION file('measurements-2.parquet')
SELECT concat('Station ', toString(100 + id)) AS station, round(id + randNormal(0, 10), 1) AS measure
FROM (SELECT rand() % 20 AS id FROM numbers(10000000));
