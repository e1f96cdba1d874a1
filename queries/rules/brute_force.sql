-- Five or more failed logins, then a success, within ten minutes. A success starts the count again.
PARTITION BY account ORDER BY ts
MEASURES COUNT(F.*) AS failures, S.ts AS success
PATTERN (F{5,} S)
DEFINE F AS kind = 'login_failed', S AS kind = 'login'
WITHIN 10 MINUTES FROM F UNTIL kind = 'login'
CONSUME ALL
