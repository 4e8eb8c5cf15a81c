SELECT name, create_table_query FROM system.tables WHERE database = 'shop' ORDER BY name;
SELECT DISTINCT table, state FROM system.kafka_consumers;
