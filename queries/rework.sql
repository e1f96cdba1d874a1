-- Rework in a process log: a case completes :activity, and then starts and completes it again,
-- with any other activities in between. One match covers all the laps in a row.
--
--   spectre run queries/rework.sql datasets/applications.csv -p activity=review
PARTITION BY "case"
ORDER BY ts
MEASURES DONE.ts AS first_done, COUNT(AGAIN.*) AS laps, LAST(REDONE.ts) AS last_done
PATTERN (DONE (OTHER* AGAIN OTHER* REDONE)+)
DEFINE
  DONE AS activity = :activity AND lifecycle = 'COMPLETE',
  OTHER AS activity <> :activity,
  AGAIN AS activity = :activity AND lifecycle = 'START',
  REDONE AS activity = :activity AND lifecycle = 'COMPLETE'
