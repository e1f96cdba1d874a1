-- A transfer to a country on the block list in rules.toml. Further tries within an hour are quiet.
PARTITION BY account ORDER BY ts
MEASURES T.ts AS tried, T.country AS country, T.amount AS amount
AFTER MATCH SKIP FOR 1 HOUR
PATTERN (T)
DEFINE T AS kind = 'transfer' AND country IN :blocked_countries
