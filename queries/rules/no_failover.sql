-- A primary goes down, and within two minutes neither returns nor is replaced.
PARTITION BY service ORDER BY ts
MEASURES D.ts AS down
AFTER MATCH SKIP FOR 10 MINUTES
PATTERN (D NOT U)
DEFINE D AS kind = 'primary_down', U AS kind IN ('primary_up', 'replica_promoted')
WITHIN 2 MINUTES FROM D
