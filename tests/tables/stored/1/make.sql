SET session_timezone = 'Europe/Berlin';
SYSTEM STOP MERGES;
CREATE DATABASE shop;
USE shop;
CREATE TABLE sales
(
    time DateTime,
    town LowCardinality(String) CODEC(ZSTD(3)),
    price Float64,
    items UInt8 DEFAULT 1 COMMENT 'How many',
    tags Array(String),
    note Nullable(String) CODEC(NONE),
    id UInt128,
    PROJECTION by_town (SELECT town, count(), max(price) GROUP BY town)
)
ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY (town, toDate(time));
CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY town AS
SELECT town, count() AS n, sum(price) AS total FROM sales GROUP BY town;
CREATE TABLE days (day Date, mean AggregateFunction(avg, Float64)) ENGINE = AggregatingMergeTree ORDER BY day;
CREATE MATERIALIZED VIEW to_days TO days AS SELECT toDate(time) AS day, avgState(price) AS mean FROM sales GROUP BY day;
CREATE VIEW dear AS SELECT * FROM sales WHERE price > 0.55;
INSERT INTO sales SELECT 1706740000 + number * 100, ['Leeds', 'York'][number % 2 + 1], number % 7 / 10, number % 3,
    ['a'], nullIf(toString(number), '1'), number FROM numbers(60);
ALTER TABLE sales ADD COLUMN unit String DEFAULT 'kg', MODIFY COLUMN items UInt16;
INSERT INTO sales (time, town, price, unit) VALUES (1706900000, 'York', 1e17, 'lb');

CREATE TABLE stock (item UInt32, amount Int64, version UInt8) ENGINE = ReplacingMergeTree(version) ORDER BY item;
INSERT INTO stock SELECT number, cityHash64(number) % 1000000000000, 1 FROM numbers(7000);
INSERT INTO stock VALUES (1, 5, 2);
DELETE FROM stock WHERE item = 2;
INSERT INTO stock VALUES (3, 7, 2), (4, 7, 0);

CREATE TABLE visits (id UInt8, pages UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
INSERT INTO visits VALUES (1, 1, 1), (1, 2, 1), (1, 1, -1), (2, 1, 1);
OPTIMIZE TABLE visits;
INSERT INTO visits VALUES (2, 1, -1);

CREATE TABLE readings (day Date, x UInt32) ENGINE = MergeTree ORDER BY day
TTL day + INTERVAL 1 DAY GROUP BY day SET x = sum(x);
INSERT INTO readings VALUES ('2020-01-01', 1), ('2020-01-01', 2);
OPTIMIZE TABLE readings;
BACKUP DATABASE shop TO File('backup');
SET session_timezone = 'UTC';
