-- A stolen card is tried with three or more tiny payments at several merchants, and then used.
PARTITION BY account ORDER BY ts
MEASURES COUNT(T.*) AS tests, B.ts AS paid, B.amount AS amount
PATTERN (T{3,} B)
DEFINE T AS kind = 'payment' AND amount < 2, B AS kind = 'payment' AND amount >= 200
HAVING COUNT(DISTINCT T.party) >= 2
WITHIN 30 MINUTES FROM T
CONSUME ALL
