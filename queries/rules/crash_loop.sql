-- A service starts and crashes three times in ten minutes, and is never ready in between.
PARTITION BY service ORDER BY ts
MEASURES FIRST(S.ts) AS began, LAST(C.ts) AS third_crash
AFTER MATCH SKIP FOR 30 MINUTES
PATTERN ((S C){3})
DEFINE S AS kind = 'started', C AS kind = 'crashed'
WITHIN 10 MINUTES FROM S UNTIL kind = 'ready'
