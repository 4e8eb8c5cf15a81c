SELECT station, min(measure), max(measure), round(avg(measure), 2)
FROM file('measurements-*.parquet')
GROUP BY station
ORDER BY station;
