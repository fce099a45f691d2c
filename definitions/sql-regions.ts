/** A stretch of SQL in which one way of escaping holds. It includes its quotes. */
export interface SqlRegion {
  readonly kind: 'code' | 'string' | 'escapeString' | 'identifier' | 'dollar' | 'comment';
  readonly text: string;
}

const OPENING = /--|\/\*|"|(?<![\p{L}\p{N}_$])[eE]'|'|(?<![\p{L}\p{N}_$])\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$/gu;

/** Cuts SQL into regions by PostgreSQL's lexical rules, with `standard_conforming_strings` on. */
export function sqlRegions(sql: string): SqlRegion[] {
  const regions: SqlRegion[] = [];
  const opening = new RegExp(OPENING);
  let position = 0;
  for (let match = opening.exec(sql); match; match = opening.exec(sql)) {
    const [kind, end] = closeRegion(sql, match[0], opening.lastIndex);
    regions.push({ kind: 'code', text: sql.slice(position, match.index) }, { kind, text: sql.slice(match.index, end) });
    position = end;
    opening.lastIndex = end;
  }
  return [...regions, { kind: 'code', text: sql.slice(position) }];
}

function closeRegion(sql: string, opener: string, from: number): [SqlRegion['kind'], number] {
  /** The end of the first of `tokens` that `closes`. */
  const scan = (tokens: RegExp, closes: (token: string) => boolean): number => {
    tokens.lastIndex = from;
    for (let match = tokens.exec(sql); match; match = tokens.exec(sql)) {
      if (closes(match[0])) {
        return tokens.lastIndex;
      }
    }
    return sql.length;
  };
  const isSingle = (token: string): boolean => token.length === 1;
  let depth = 1;
  switch (opener) {
    case '--':
      return ['comment', scan(/[\r\n]/g, isSingle)];
    case '/*':
      return ['comment', scan(/\/\*|\*\//g, (token) => (token === '/*' ? ++depth : --depth) === 0)];
    case '"':
      return ['identifier', scan(/""|"/g, isSingle)];
    case "'":
      return ['string', scan(/''|'/g, isSingle)];
    case "e'":
    case "E'":
      // Two strings with only a line break between them are one, and the second keeps the escapes of the first.
      return ['escapeString', scan(/\\.|''|'[ \t]*(?:--[^\r\n]*)?[\r\n](?:\s|--[^\r\n]*[\r\n])*'|'/gs, isSingle)];
    default: {
      const end = sql.indexOf(opener, from);
      return ['dollar', end < 0 ? sql.length : end + opener.length];
    }
  }
}

/** The statements of a script, without comments. */
export function sqlStatements(sql: string): string[] {
  const statements = [''];
  for (const { kind, text } of sqlRegions(sql)) {
    const [first, ...rest] = kind === 'code' ? text.split(';') : [kind === 'comment' ? ' ' : text];
    statements.push(`${statements.pop()}${first}`);
    for (const part of rest) {
      statements.push(isOpenFunctionBody(statements.at(-1) ?? '') ? `${statements.pop()};${part}` : part);
    }
  }
  return statements.map((statement) => statement.trim()).filter(Boolean);
}

/** The body of a function in standard SQL holds semicolons without quotes around it. */
function isOpenFunctionBody(statement: string): boolean {
  return /^\s*create\b.*\bbegin\s+atomic\b/is.test(statement) && !/(?:;|atomic)\s*end\s*$/i.test(statement);
}

/** Whether a statement begins or ends a transaction. */
export function controlsTransaction(statement: string): boolean {
  return /^(?:begin|start\s+transaction|commit|end|abort|prepare\s+transaction|rollback(?!\s+(?:\w+\s+)?to\b))\b/i.test(
    statement,
  );
}
