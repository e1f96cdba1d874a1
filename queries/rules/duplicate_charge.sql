-- A merchant charges the same amount twice within two minutes, and refunds nothing within an hour.
PARTITION BY account ORDER BY ts
MEASURES B.party AS merchant, B.amount AS amount, B.ts AS charged_again
PATTERN (A B NOT R)
DEFINE
  A AS kind = 'payment',
  B AS kind = 'payment' AND party = A.party AND amount = A.amount
       AND ts < A.ts + INTERVAL '2' MINUTE,
  R AS kind = 'refund' AND party = A.party AND amount = A.amount
WITHIN 1 HOUR FROM A
CONSUME (B)
