-- A price draws a W whose two bottoms lie within 2% of each other.
--
--   spectre run queries/double_bottom.sql datasets/prices.csv
PARTITION BY symbol
ORDER BY day
MEASURES
  TOP.day AS began,
  LAST(FALL.price) AS first_bottom,
  LAST(RELAPSE.price) AS second_bottom,
  LAST(RECOVERY.day) AS ended
PATTERN (TOP FALL+ RALLY+ RELAPSE+ RECOVERY+)
DEFINE
  FALL AS price < PREV(price),
  RALLY AS price > PREV(price),
  RELAPSE AS price < PREV(price),
  RECOVERY AS price > PREV(price)
    AND ABS(LAST(RELAPSE.price) - LAST(FALL.price)) <= 0.02 * LAST(FALL.price)
