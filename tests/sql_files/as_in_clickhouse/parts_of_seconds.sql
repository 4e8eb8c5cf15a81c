SELECT toStartOfInterval(toDateTime64('2024-01-01 00:00:01.23456', 5), INTERVAL 20 MILLISECOND),
       toStartOfInterval(toDateTime64('1970-01-01 00:00:01.2', 1), INTERVAL 7 MICROSECOND);
----
2024-01-01 00:00:01.22000	1970-01-01 00:00:01.199996

-- The result has the digits that it needs.
SELECT toDateTime('2024-01-01 00:00:00') - INTERVAL 5 MILLISECOND,
       addNanoseconds(toDateTime64('2024-01-01 00:00:00', 1), 5),
       dateAdd(microsecond, 1, toDateTime64('2024-01-01 00:00:00', 7));
----
2023-12-31 23:59:59.995	2024-01-01 00:00:00.000000005	2024-01-01 00:00:00.0000010
