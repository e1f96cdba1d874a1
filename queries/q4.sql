-- As Q1, but only quotes priced within 2% of the leader count. Each window must test its rows
-- anew, and neighbouring windows seldom want the same ones: a good case for speculation.
--
--   spectre run queries/q4.sql datasets/quotes.parquet -p q=20 -p leaders=@queries/leaders.txt
ORDER BY ts, symbol
MEASURES MLE.ts AS opened, MLE.symbol AS leader, LAST(RE.ts) AS closed
PATTERN (MLE RE{:q})
DEFINE
  MLE AS close > open AND symbol IN :leaders,
  RE AS close > open AND symbol NOT IN :leaders AND ABS(RE.close - MLE.close) < 0.02 * MLE.close
WITHIN 8000 EVENTS FROM MLE
CONSUME ALL
