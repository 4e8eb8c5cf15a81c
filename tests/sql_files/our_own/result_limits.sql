-- Exactly so many rows, where ClickHouse ends with a whole block.
SELECT number FROM system.numbers SETTINGS max_result_rows = 2, result_overflow_mode = 'break';
----
0
1

SELECT number FROM numbers(3) SETTINGS max_result_rows = 2;
---- error
max_result_rows

-- They do not cut what is inserted, and a view gets all rows of its source.
CREATE TABLE t (n UInt8);
CREATE MATERIALIZED VIEW v AS SELECT n FROM t;
SET limit = 1, additional_table_filters = {'t': 'n = 0'};
INSERT INTO t SELECT number FROM numbers(3);
SELECT count() FROM v;
CHECK VIEW v;
----
3

SELECT 1 SETTINGS additional_table_filters = {'t'};
---- error
must have the form
