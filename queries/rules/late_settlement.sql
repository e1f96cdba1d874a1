-- An instruction that is not settled by its own deadline, the column due.
PARTITION BY ref ORDER BY ts
MEASURES I.due AS due, I.amount AS amount
PATTERN (I NOT S)
DEFINE I AS kind = 'instructed', S AS kind IN ('settled', 'cancelled')
WITHIN 5 DAYS FROM I BEFORE due
