-- A five-minute period ends with three or more readings of latency whose mean is above the limit.
PARTITION BY service ORDER BY ts
MEASURES FIRST(ts) AS first_reading, AVG(value) AS mean_ms
PATTERN (L{3,} NOT M)
DEFINE L AS kind = 'latency', M AS kind = 'latency'
HAVING AVG(value) > :slow_ms
WITHIN 5 MINUTES FROM EVERY 5 MINUTES LIMIT 1 PER WINDOW
