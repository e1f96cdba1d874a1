-- Ninety seconds without a heartbeat from a service that was not stopped.
PARTITION BY service ORDER BY ts
MEASURES H.ts AS last_seen
PATTERN (H NOT N)
DEFINE H AS kind = 'heartbeat', N AS kind IN ('heartbeat', 'stopped')
WITHIN 90 SECONDS FROM H
