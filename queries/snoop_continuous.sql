-- Snoop's continuous context: each A pairs with the next B, which other As may share.
--
--   spectre run queries/snoop_continuous.sql datasets/signals.csv
ORDER BY ts
MEASURES A.id AS a, B.id AS b
PATTERN (A B)
DEFINE
  A AS symbol = 'A',
  B AS symbol = 'B'
WITHIN 1 MINUTE FROM A
