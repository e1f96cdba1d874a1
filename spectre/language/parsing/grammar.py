"""The LALR(1) grammar. It takes clauses in any order, so that the builder can name a wrong one."""

# A rule that begins with ! keeps its keywords and punctuation, for their offsets.
GRAMMAR = r"""
start: statement ";"?
?statement: clauses | recognize | select
select: "SELECT" items "FROM" table [alias] recognize
table: name ("." name)*
recognize: "MATCH_RECOGNIZE" "(" clauses ")" [alias ["(" names ")"]]
items: item ("," item)*
item: expr [alias]
?alias: "AS"? name
names: name (","? name)*
name: NAME

clauses: clause+
!clause: "PARTITION" "BY" exprs                            -> partition_by
       | "ORDER" "BY" keys                                 -> order_by
       | "MEASURES" items                                  -> measures
       | "ONE" "ROW" "PER" "MATCH"                         -> rows
       | "ALL" "ROWS" "PER" "MATCH" _empty_matches?        -> rows
       | "AFTER" "MATCH" "SKIP" _skip_target               -> skip
       | "PATTERN" "(" [pattern] ")"                       -> pattern_clause
       | "SUBSET" subset ("," subset)*                     -> subsets
       | "DEFINE" definition ("," definition)*             -> definitions
       | ("CONTIGUOUS" | "SKIP" "TILL" "NEXT" "MATCH")     -> contiguous
       | "WITHIN" size [opening] [until] [limit]           -> within
       | "CONSUME" ("NONE" | "ALL" | "(" names ")")        -> consume
!_empty_matches: ("SHOW" | "OMIT") "EMPTY" "MATCHES" | "WITH" "UNMATCHED" "ROWS"
!_skip_target: "PAST" "LAST" "ROW" | "TO" "NEXT" "ROW" | "TO" ("FIRST" | "LAST")? name
keys: key ("," key)*
!key: expr ("ASC" | "DESC")? ("NULLS" ("FIRST" | "LAST"))?
subset: name "=" "(" names ")"
definition: name "AS" expr
?opening: "FROM" (name | "EVERY" size | when)
when: "WHEN" expr
?until: "UNTIL" expr
?limit: "LIMIT" count "PER" "WINDOW"
?size: interval | count [name] -> plain_size
count: NUMBER | PARAMETER

?pattern: sequence ("|" sequence)*
?sequence: factor+
!?factor: quantified | ("NOT" | "EACH") quantified -> marked
?quantified: element | element quantifier [QUESTION]
!quantifier: "*" | "+" | "?" | "{" count "}" | "{" count? "," count? "}"
!element: name                                             -> variable
        | ("^" | "$")                                      -> anchor
        | "(" [pattern] ")"                                -> group
        | "{-" pattern "-}"                                -> exclude
        | "PERMUTE" "(" pattern ("," pattern)* ")"         -> permute
        | "SET" "(" names ")"                              -> set_of

exprs: expr ("," expr)*
?expr: conjunction ("OR" conjunction)*
?conjunction: negation ("AND" negation)*
!?negation: predicate | "NOT" negation
!?predicate: text
          | text ("=" | COMPARISON) text                   -> comparison
          | text ["NOT"] "BETWEEN" text "AND" text         -> between
          | text ["NOT"] "IN" ("(" exprs ")" | PARAMETER)  -> membership
          | text ["NOT"] LIKE text ["ESCAPE" text]         -> like
          | predicate "IS" ["NOT"] (TRUTH | "UNKNOWN")     -> truth_test
          | predicate "IS" ["NOT"] "DISTINCT" "FROM" text  -> distinctness
?text: sum ("||" sum)*
!?sum: product (("+" | "-") product)*
!?product: signed (("*" | "/" | "%") signed)*
!?signed: postfix | ("+" | "-") signed
!?postfix: atom
        | postfix "." (name | "*")                         -> member
        | postfix "[" expr "]"                             -> subscript
        | postfix "::" type                                -> postfix_cast
        | postfix "AT" "TIME" "ZONE" atom                  -> at_time_zone
!?atom: literal | interval | call
     | (name | "*")                                        -> reference
     | LITERAL_TYPE literal                                -> typed_literal
     | SEMANTICS call                                      -> with_semantics
     | "(" expr ")"                                        -> parenthesized
     | "ARRAY" "[" [exprs] "]"                             -> array
     | "CASE" [expr] branches ["ELSE" expr] "END"          -> case
     | CAST "(" expr "AS" type ")"                         -> cast
     | "POSITION" "(" text ("IN" | ",") exprs ")"          -> position
     | name "(" expr "FROM" expr ["FOR" expr] ")"          -> call_from
     | name "(" SIDE [expr] "FROM" expr ")"                -> call_trim
     | name "(" expr "TO" UNIT ")"                         -> call_to
!call: name "(" ["DISTINCT" | "ALL"] [exprs] ")" [group_order]
?group_order: WITHIN_GROUP "GROUP" "(" "ORDER" "BY" keys ")" -> group_order
literal: NUMBER | STRING | BYTES | TRUTH | PARAMETER
branches: ("WHEN" expr "THEN" expr)+
!interval: "INTERVAL" ["+" | "-"] literal [unit ["TO" unit]]
unit: UNIT ("(" NUMBER ")")?
!type: name "PRECISION"? ("(" NUMBER ("," NUMBER)? ")")? (ZONED "LOCAL"? "TIME" "ZONE")?

QUESTION: "?"
%declare NAME NUMBER STRING BYTES PARAMETER COMPARISON
%declare LIKE TRUTH LITERAL_TYPE SEMANTICS CAST SIDE UNIT ZONED WITHIN_GROUP
"""
