-- Three cash deposits just under the reporting threshold, within three days.
PARTITION BY account ORDER BY ts
MEASURES FIRST(ts) AS began, LAST(ts) AS ended, SUM(amount) AS total
AFTER MATCH SKIP FOR 7 DAYS
PATTERN (D{3})
DEFINE D AS kind = 'deposit' AND amount >= 0.9 * :cash_report AND amount < :cash_report
WITHIN 3 DAYS FROM D
