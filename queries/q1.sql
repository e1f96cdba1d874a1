-- After Q1 of the SPECTRE paper: a leader rises, and :q quotes of other symbols rise next. A quote
-- counts for one leader only, so fewer windows end in a match as :q grows.
--
--   spectre run queries/q1.sql datasets/quotes.parquet -p q=40 -p leaders=@queries/leaders.txt
ORDER BY ts, symbol
MEASURES MLE.ts AS opened, MLE.symbol AS leader, LAST(RE.ts) AS closed
PATTERN (MLE RE{:q})
DEFINE
  MLE AS close > open AND symbol IN :leaders,
  RE AS close > open AND symbol NOT IN :leaders
WITHIN 8000 EVENTS FROM MLE
CONSUME ALL
