-- Memory grows by half within six hours, over five or more readings of which none falls.
PARTITION BY service ORDER BY ts
MEASURES A.value AS from_mb, LAST(G.value) AS to_mb, LAST(G.ts) AS reached
AFTER MATCH SKIP FOR 6 HOURS
PATTERN (A (NOT F G){4,}?)
DEFINE
  A AS kind = 'memory',
  F AS kind = 'memory' AND value < COALESCE(LAST(G.value), A.value),
  G AS kind = 'memory' AND value >= COALESCE(LAST(G.value, 1), A.value)
HAVING LAST(G.value) >= 1.5 * A.value
WITHIN 6 HOURS FROM A
