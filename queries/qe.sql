-- Each A with every B in the minute after it. A B serves one A only: without CONSUME, the sample
-- has five matches and not three.
--
--   spectre run queries/qe.sql datasets/causes.csv
ORDER BY ts
MEASURES A.ts AS cause, B.ts AS effect
PATTERN (A EACH B)
DEFINE
  A AS symbol = 'A',
  B AS symbol = 'B'
WITHIN 1 MINUTE FROM A
CONSUME (B)
