-- Snoop's recent context: each B pairs with the latest A before it.
--
--   spectre run queries/snoop_recent.sql datasets/signals.csv
ORDER BY ts
MEASURES A.id AS a, B.id AS b
PATTERN (A NOT A EACH B)
DEFINE
  A AS symbol = 'A',
  B AS symbol = 'B'
WITHIN 1 MINUTE FROM A
