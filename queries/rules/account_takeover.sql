-- Failed logins, a success, a new payee, and a large transfer to that payee, all within an hour.
-- It shares its events with brute_force and comes first, so the incident raises this alert alone.
PARTITION BY account ORDER BY ts
MEASURES COUNT(F.*) AS failures, T.ts AS sent, T.party AS payee, T.amount AS amount
PATTERN (F{3,} S P T)
DEFINE
  F AS kind = 'login_failed',
  S AS kind = 'login',
  P AS kind = 'payee_added',
  T AS kind = 'transfer' AND party = P.party AND amount >= :large_transfer
WITHIN 1 HOUR FROM F
CONSUME ALL
