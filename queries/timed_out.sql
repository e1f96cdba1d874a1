-- The orders that were not paid within 30 minutes. The end of the input counts as a time-out too;
-- --as-of TIME leaves out the orders whose 30 minutes have yet to pass.
--
--   spectre run queries/timed_out.sql datasets/orders.csv
PARTITION BY order_id
ORDER BY ts
MEASURES O.ts AS ordered
PATTERN (O NOT P)
DEFINE
  O AS kind = 'order',
  P AS kind = 'payment'
WITHIN 30 MINUTES FROM O
