-- Five or more failed logins, then a success, within ten minutes. UNTIL starts the count again at
-- each success, and CONSUME makes one alert of a burst, not one for each of its first failures.
--
--   spectre run queries/failed_logins.sql datasets/logins.csv
PARTITION BY account
ORDER BY ts
MEASURES FIRST(F.ts) AS first_failure, COUNT(F.*) AS failures, S.ts AS success
PATTERN (F{5,} S)
DEFINE
  F AS NOT ok,
  S AS ok
WITHIN 10 MINUTES FROM F UNTIL ok
CONSUME ALL
