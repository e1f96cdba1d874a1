-- A leader rises, and :q quotes of other symbols rise by a larger share. Neighbouring windows
-- compete for the same rows: a hard case for speculation.
--
--   spectre run queries/q5.sql datasets/quotes.parquet -p q=40 -p leaders=@queries/leaders.txt
ORDER BY ts, symbol
MEASURES MLE.ts AS opened, MLE.symbol AS leader, LAST(RE.ts) AS closed
PATTERN (MLE RE{:q})
DEFINE
  MLE AS close > open AND symbol IN :leaders,
  RE AS symbol NOT IN :leaders AND RE.close / RE.open > MLE.close / MLE.open
WITHIN 8000 EVENTS FROM MLE
CONSUME ALL
