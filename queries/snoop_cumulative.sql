-- Snoop's cumulative context: a B takes all the As that are waiting, in one match.
--
--   spectre run queries/snoop_cumulative.sql datasets/signals.csv
ORDER BY ts
MEASURES FIRST(A.id) AS first_a, LAST(A.id) AS last_a, B.id AS b
PATTERN (A+ B)
DEFINE
  A AS symbol = 'A',
  B AS symbol = 'B'
WITHIN 1 MINUTE FROM A
CONSUME ALL
