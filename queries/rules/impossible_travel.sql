-- One card at cash machines in two countries within an hour.
PARTITION BY account ORDER BY ts
MEASURES A.country AS first_country, B.country AS second_country, B.ts AS seen
PATTERN (A B)
DEFINE A AS kind = 'withdrawal', B AS kind = 'withdrawal' AND country <> A.country
WITHIN 1 HOUR FROM A
CONSUME (B)
