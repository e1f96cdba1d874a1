-- A price falls and then rises, each for as long as it can.
--
--   spectre run queries/v_shape.sql datasets/prices.csv
PARTITION BY symbol
ORDER BY day
MEASURES TOP.day AS began, LAST(DOWN.price) AS bottom, LAST(UP.day) AS ended
AFTER MATCH SKIP TO LAST UP
PATTERN (TOP DOWN+ UP+)
DEFINE
  DOWN AS price < PREV(price),
  UP AS price > PREV(price)
