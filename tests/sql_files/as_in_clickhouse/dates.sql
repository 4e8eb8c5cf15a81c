SELECT toYear(t), toQuarter(t), toMonth(t), toDayOfMonth(t), toDayOfWeek(t), toDayOfYear(t), toHour(t), toMinute(t), toSecond(t), toYYYYMM(t), toYYYYMMDD(t)
FROM (SELECT toDateTime('2024-12-31 23:58:57', 'UTC') AS t);
----
2024	4	12	31	2	366	23	58	57	202412	20241231

SELECT toStartOfYear(t), toStartOfQuarter(t), toStartOfMonth(t), toStartOfWeek(t), toMonday(t), toStartOfDay(t), toStartOfHour(t), toStartOfMinute(t), toDate(t)
FROM (SELECT toDateTime64('2024-05-15 13:14:15.678', 3, 'UTC') AS t);
----
2024-01-01	2024-04-01	2024-05-01	2024-05-12	2024-05-13	2024-05-15 00:00:00	2024-05-15 13:00:00	2024-05-15 13:14:00	2024-05-15

-- Clocks in Berlin go forward in this night.
SELECT toDateTime('2024-03-31 01:30:00', 'Europe/Berlin') + number * 3600 AS t, toHour(t), toHour(t, 'UTC')
FROM numbers(2);
----
2024-03-31 01:30:00	1	0
2024-03-31 03:30:00	3	1

SELECT toDate('2024-01-31') + 29, toDate('2024-03-01') - toDate('2024-02-01'), dateDiff('day', toDate('2023-12-31'), toDate('2024-03-01')), EXTRACT(YEAR FROM toDate('2024-01-31'));
----
2024-02-29	29	61	2024

SELECT toDateTime64('1969-12-31 23:59:59.5', 1, 'UTC'), toDate32('1900-01-01'), toUnixTimestamp(toDateTime('2001-09-09 01:46:40', 'UTC'));
----
1969-12-31 23:59:59.5	1900-01-01	1000000000

-- Summer time started at midnight.
SELECT toStartOfDay(toDateTime('2018-11-04 12:00:00', 'America/Sao_Paulo'));
----
2018-11-04 01:00:00

-- The interval would start at 02:00, which summer time skipped.
SELECT toStartOfInterval(toDateTime('2024-03-31 03:30:00', 'Europe/Berlin'), INTERVAL 2 HOUR);
----
2024-03-31 03:00:00

-- An interval in quotes ends with them.
SELECT toDateTime('2024-01-05 00:00:00', 'UTC') - INTERVAL '1 day' - INTERVAL '2 hours';
----
2024-01-03 22:00:00
