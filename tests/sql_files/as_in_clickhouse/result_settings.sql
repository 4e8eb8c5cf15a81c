-- Clients set these to cut a result short.
SELECT number FROM numbers(9) ORDER BY number DESC LIMIT 5 SETTINGS limit = 2, offset = 1;
----
7
6

-- A filter holds for every read of its table, under any of its names.
CREATE TABLE hits (page String, ms UInt8) ENGINE = MergeTree ORDER BY page;
INSERT INTO hits VALUES ('a', 1), ('b', 2), ('b', 3);
SELECT count(), (SELECT sum(ms) FROM hits) FROM hits
SETTINGS additional_table_filters = {'hits': 'page = \'b\''};
SELECT h.page FROM hits AS h SETTINGS additional_table_filters = {'h': 'ms = 1'};
SELECT hits.ms FROM hits AS h WHERE hits.page = 'a';
----
2	5
a
1
