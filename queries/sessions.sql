-- Cuts each visitor's clicks into sessions, at every pause of more than 30 minutes.
--
--   spectre run queries/sessions.sql datasets/clicks.csv
PARTITION BY visitor
ORDER BY ts
MEASURES MATCH_NUMBER() AS session, FIRST(ts) AS began, LAST(ts) AS ended, COUNT(*) AS clicks
PATTERN (ARRIVAL SOON_AFTER*)
DEFINE SOON_AFTER AS ts <= PREV(ts) + INTERVAL '30' MINUTE
