-- Q3 of the SPECTRE paper: a quote of S000, then one each of S001 and S002, in either order.
--
--   spectre run queries/q3.sql datasets/rand.parquet
ORDER BY ts
MEASURES A.ts AS opened, LAST(ts) AS closed
PATTERN (A SET(X1 X2))
DEFINE
  A AS symbol = 'S000',
  X1 AS symbol = 'S001',
  X2 AS symbol = 'S002'
WITHIN 1000 EVENTS FROM EVERY 100 EVENTS LIMIT 1 PER WINDOW
CONSUME ALL
