-- The mirror image of Q1: a leader falls, and :q quotes of other symbols fall after it.
--
--   spectre run queries/q1_falling.sql datasets/quotes.parquet -p q=40 -p leaders=AAPL,MSFT
ORDER BY ts, symbol
MEASURES MLE.ts AS opened, MLE.symbol AS leader, LAST(FE.ts) AS closed
PATTERN (MLE FE{:q})
DEFINE
  MLE AS close < open AND symbol IN :leaders,
  FE AS close < open AND symbol NOT IN :leaders
WITHIN 8000 EVENTS FROM MLE
CONSUME ALL
