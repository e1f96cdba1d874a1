-- Q1 in the SPECTRE paper's own form: a leader rises, and :q quotes of any symbol rise after it. A
-- match thus consumes the rises of later leaders, whose windows never open.
--
--   spectre run queries/q1_any.sql datasets/quotes.parquet -p q=40 -p leaders=@queries/leaders.txt
ORDER BY ts, symbol
MEASURES MLE.ts AS opened, MLE.symbol AS leader, LAST(RE.ts) AS closed
PATTERN (MLE RE{:q})
DEFINE
  MLE AS close > open AND symbol IN :leaders,
  RE AS close > open
WITHIN 8000 EVENTS FROM MLE
CONSUME ALL
