-- A money mule: nine tenths of a large credit leave the account again within a day.
PARTITION BY account ORDER BY ts
MEASURES C.amount AS received, SUM(T.amount) AS sent, LAST(T.ts) AS emptied
PATTERN (C T+?)
DEFINE C AS kind = 'credit' AND amount >= 5000, T AS kind = 'transfer'
HAVING SUM(T.amount) >= 0.9 * C.amount
WITHIN 1 DAY FROM C
CONSUME ALL
