import type { Grammar } from 'ohm-js';

const SOURCE = String.raw`
Formula {
  Or = NonemptyListOf<And, or>
  And = NonemptyListOf<Not, and>
  Not = not* Test

  Test = Sum comparison Sum                               -- compare
       | Sum word<"is"> word<"not">? word<"null">         -- null
       | Sum word<"not">? word<"in"> Choices              -- in
       | Sum word<"not">? word<"like"> Sum                -- like
       | Sum

  Choices = "(" NonemptyListOf<Or, ","> ")"               -- list
          | reference                                     -- reference

  Sum = Value (arithmetic Value)*

  Value (a value)
    = "(" Or ")"                                          -- group
    | identifier "(" ListOf<Or, ","> ")"                  -- call
    | word<"date"> string                                 -- date
    | number | string | boolean | null | reference | variable | column
    | "-"+ Value                                          -- negated

  or (OR) = word<"or"> | "||"
  and (AND) = word<"and"> | "&&"
  not (a value) = word<"not"> | "!"
  comparison (a comparison) = "==" | "=" | "!=" | "<>" | "<=" | ">=" | "<" | ">"
  arithmetic (a comparison) = "+" | "-" | "*" | "/" | "%"

  number = numeral
  numeral = "-"? (digit+ fraction? | "" fraction) (caseInsensitive<"e"> ("+" | "-")? digit+)? ~identifierPart
  fraction = "." digit+
  string = quoted<"'"> | quoted<"\"">
  quoted<mark> = mark (mark mark | "" ~mark any)* mark
  boolean = word<"true"> | word<"false">
  null = word<"null">
  reference = "{{" (~"}}" any)* "}}"
  variable = "${'$'}{" (~"}" any)+ "}"
  column = ~keyword identifier

  keyword = word<"and"> | word<"or"> | word<"not"> | word<"is"> | word<"in"> | word<"like">
  word<text> = caseInsensitive<text> ~identifierPart
  identifier = (letter | "_") identifierPart*
  identifierPart = alnum | "_"
  space += "\u00a0" | "\u3000"
}`;

/** Loads the parser generator, which a start-up without formulas should not pay for. */
export function loadGrammar(): Grammar {
  const ohm: typeof import('ohm-js') = require('ohm-js');
  return ohm.grammar(SOURCE);
}
