-- The owner denies three or more login prompts, and at last approves one.
PARTITION BY account ORDER BY ts
MEASURES COUNT(D.*) AS denied, A.ts AS approved
PATTERN (D{3,} A)
DEFINE D AS kind = 'prompt_denied', A AS kind = 'prompt_approved'
WITHIN 20 MINUTES FROM D UNTIL kind = 'prompt_approved'
CONSUME ALL
