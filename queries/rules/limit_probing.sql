-- Declined payments of falling amounts, until one goes through: somebody looks for the balance.
PARTITION BY account ORDER BY ts
MEASURES A.amount AS first_tried, 1 + COUNT(D.*) AS declines, P.amount AS paid
PATTERN (A D{2,} P)
DEFINE
  A AS kind = 'declined',
  D AS kind = 'declined' AND amount < PREV(amount),
  P AS kind = 'payment' AND amount < PREV(amount)
CONTIGUOUS
WITHIN 15 MINUTES
