-- One device fails to log in to four different accounts within five minutes.
PARTITION BY device ORDER BY ts
MEASURES LAST(ts) AS fourth_account, COUNT(*) AS failures
AFTER MATCH SKIP FOR 1 HOUR
PATTERN (F+?)
DEFINE F AS kind = 'login_failed' AND device IS NOT NULL
HAVING COUNT(DISTINCT account) >= 4
WITHIN 5 MINUTES FROM F
