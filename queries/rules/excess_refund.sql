-- The refunds of one order add up to more than was paid for it.
PARTITION BY ref ORDER BY ts
MEASURES P.amount AS paid, SUM(R.amount) AS refunded, LAST(R.ts) AS exceeded
PATTERN (P R+?)
DEFINE P AS kind = 'order_paid', R AS kind = 'order_refunded'
HAVING SUM(R.amount) > P.amount
WITHIN 90 DAYS FROM P
