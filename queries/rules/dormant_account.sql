-- After half a year without any event, a login, and a large transfer on the same calendar day.
PARTITION BY account ORDER BY ts
MEASURES L.ts AS woke, T.amount AS amount
PATTERN (L T)
DEFINE
  L AS kind = 'login' AND ts - PREV(ts) >= INTERVAL '180' DAY,
  T AS kind = 'transfer' AND amount >= :large_transfer
SKIP TILL NEXT MATCH
WITHIN 1 DAY FROM L BEFORE DATE_TRUNC('day', ts) + INTERVAL '1' DAY
