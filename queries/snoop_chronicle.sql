-- Snoop's chronicle context: As and Bs pair off in their order of arrival, each at most once.
--
--   spectre run queries/snoop_chronicle.sql datasets/signals.csv
ORDER BY ts
MEASURES A.id AS a, B.id AS b
PATTERN (A B)
DEFINE
  A AS symbol = 'A',
  B AS symbol = 'B'
WITHIN 1 MINUTE FROM A
CONSUME ALL
