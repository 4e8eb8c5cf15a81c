-- In the stored data, the table had first read two good messages and a bad one from a broker.
CREATE DATABASE IF NOT EXISTS shop;
CREATE OR REPLACE TABLE shop.queue (town String, price UInt32)
ENGINE = Kafka('kafka.invalid:9092', 'sales', 'shop', 'JSONEachRow') SETTINGS kafka_num_consumers = 2;
CREATE MATERIALIZED VIEW IF NOT EXISTS shop.sales ORDER BY town AS SELECT *, _offset AS place FROM shop.queue;
SYSTEM STOP shop.queue;
BACKUP DATABASE shop TO File('backup');
