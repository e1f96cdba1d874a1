-- Withdrawals pass the limit within a day. The alert comes at the one that passes it, and the
-- account is then quiet for a day.
PARTITION BY account ORDER BY ts
MEASURES LAST(ts) AS passed, COUNT(*) AS withdrawals, SUM(amount) AS total
AFTER MATCH SKIP FOR 1 DAY
PATTERN (W+?)
DEFINE W AS kind = 'withdrawal'
HAVING SUM(amount) > :daily_cash
WITHIN 1 DAY FROM W
