-- Pairs each entry of the books with one of the bank of the same amount, or the reverse, within
-- three days. No entry is used twice. `partner` is NULL for an entry that is left over.
--
--   spectre run queries/reconciliation.sql datasets/ledger.csv
ORDER BY ts
MEASURES A.entry AS entry, A.kind AS kind, A.amount AS amount, B.entry AS partner
PATTERN (A B?)
DEFINE B AS kind <> A.kind AND amount = A.amount
WITHIN 3 DAYS FROM A
CONSUME ALL
