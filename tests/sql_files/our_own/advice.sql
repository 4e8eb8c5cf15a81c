-- Habits from elsewhere get a message that says what to write here.
SELECT * FROM trips.csv
---- error
The name of a file goes in single quotes

SELECT * FROM read_parquet('trips.parquet')
---- error
Use file()

SELECT number FROM numbers(1) WHERE toString(number) = "green"
---- error
a string goes in single ones

SELECT sum(n) FROM (SELECT countState() AS n)
---- error
such as countMerge

UNDROP TABLE t
---- error
UNDROP is not supported

-- In ClickHouse that is a table, so it must not become a grant on a database.
GRANT SELECT ON trips TO default
---- error
A grant is for a whole database

-- As `curl -d` sends a file.
SELECT count() FROM format(CSVWithNames, 'a String, b UInt8', 'a,bx,1y,2')
---- error
--data-binary

CREATE TABLE t (k UInt8) ORDER BY k;
BACKUP TABLE t TO File('as_it_was');
ALTER TABLE t ADD COLUMN n UInt8;
RESTORE TABLE t FROM File('as_it_was')
---- error
It is defined otherwise than in the backup
