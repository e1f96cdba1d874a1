-- Credits from four different senders within six hours, as when a scam collects its payments.
PARTITION BY account ORDER BY ts
MEASURES LAST(ts) AS fourth_sender, COUNT(*) AS credits, SUM(amount) AS total
AFTER MATCH SKIP FOR 1 DAY
PATTERN (C+?)
DEFINE C AS kind = 'credit' AND amount >= 100
HAVING COUNT(DISTINCT party) >= 4
WITHIN 6 HOURS FROM C
