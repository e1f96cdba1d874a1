-- A visitor views a product, fills the cart and buys within an hour, whatever else they click in
-- between. A purchase counts once.
--
--   spectre run queries/funnel.sql datasets/clicks.csv
PARTITION BY visitor
ORDER BY ts
MEASURES V.ts AS viewed, C.ts AS carted, P.ts AS purchased
PATTERN (V C P)
DEFINE
  V AS action = 'view',
  C AS action = 'cart',
  P AS action = 'purchase'
WITHIN 1 HOUR FROM V
CONSUME ALL
