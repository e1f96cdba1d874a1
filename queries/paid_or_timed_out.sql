-- Every order, with the time of its payment. `paid` is NULL if none came within 30 minutes.
--
--   spectre run queries/paid_or_timed_out.sql datasets/orders.csv
PARTITION BY order_id
ORDER BY ts
MEASURES O.ts AS ordered, P.ts AS paid
PATTERN (O P?)
DEFINE
  O AS kind = 'order',
  P AS kind = 'payment'
WITHIN 30 MINUTES FROM O
