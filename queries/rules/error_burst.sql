-- Five errors within a minute. The service is then quiet for a quarter of an hour.
PARTITION BY service ORDER BY ts
MEASURES FIRST(ts) AS began, LAST(ts) AS fifth_error
AFTER MATCH SKIP FOR 15 MINUTES
PATTERN (E{5})
DEFINE E AS kind = 'error'
WITHIN 1 MINUTE FROM E
