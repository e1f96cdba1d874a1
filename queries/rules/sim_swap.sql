-- The phone number and the password change, in either order, and then money leaves, unless the
-- owner has been identified in between.
PARTITION BY account ORDER BY ts
MEASURES N.ts AS phone_changed, T.ts AS sent, T.amount AS amount
PATTERN (SET(N R) NOT V T)
DEFINE
  N AS kind = 'phone_changed',
  R AS kind = 'password_reset',
  V AS kind = 'identity_checked',
  T AS kind = 'transfer' AND amount >= :large_transfer
SKIP TILL NEXT MATCH
WITHIN 1 DAY
CONSUME ALL
