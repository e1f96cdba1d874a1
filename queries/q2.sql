-- Q2 of the SPECTRE paper: the stream's prices cross the band from :low to :high upwards and
-- downwards, three times each. A wider band makes matches longer, and then rarer.
--
--   spectre run queries/q2.sql datasets/quotes.parquet -p low=12 -p high=300
ORDER BY ts, symbol
MEASURES A.ts AS opened, M.ts AS closed, COUNT(*) AS size
PATTERN (A B+ C D+ E F+ G H+ I J+ K L+ M)
DEFINE
  A AS close < :low,
  B AS close > :low AND close < :high,
  C AS close > :high,
  D AS close > :low AND close < :high,
  E AS close < :low,
  F AS close > :low AND close < :high,
  G AS close > :high,
  H AS close > :low AND close < :high,
  I AS close < :low,
  J AS close > :low AND close < :high,
  K AS close > :high,
  L AS close > :low AND close < :high,
  M AS close < :low
WITHIN 8000 EVENTS FROM EVERY 1000 EVENTS LIMIT 1 PER WINDOW
CONSUME ALL
