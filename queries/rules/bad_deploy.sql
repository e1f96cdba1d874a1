-- Five errors within ten minutes of a deploy that has not been rolled back. It shares its events
-- with error_burst, and its window opens first, so these errors are blamed on the deploy alone.
PARTITION BY service ORDER BY ts
MEASURES D.ts AS deployed, COUNT(E.*) AS errors
PATTERN (D E{5,})
DEFINE D AS kind = 'deploy', E AS kind = 'error'
WITHIN 10 MINUTES FROM D UNTIL kind = 'rollback'
CONSUME ALL
