import { sqlRegions } from '../../../definitions/sql-regions';
import { MYSQL_SYNTAX } from '../../../definitions/sql-syntax';
import type { TableName } from '../../sql/words';
import { type Query, SQL_MODES } from './query';

interface Token {
  /** A word or a sign, in lower case. Empty for what is quoted. */
  readonly word: string;
  /** Without its quotes. */
  readonly text: string;
}

const WORD_OR_SIGN = /[\w$\u0080-\u{10ffff}]+|\S/gu;
/** The server runs what such a comment holds, and logs one for a later version as a plain comment. */
const VERSIONED = /^\/\*!\d*(.*)\*\/$/s;

/** A statement or a part of one, which is taken from its front. */
export class Tokens {
  readonly query: Query;
  readonly #tokens: readonly Token[];
  #at = 0;

  constructor(query: Query, tokens = tokensOf(query.text, query.sqlMode)) {
    this.query = query;
    this.#tokens = tokens;
  }

  /** What is left, with a space between tokens and `?` for each that is quoted. */
  get words(): string {
    return this.#tokens
      .slice(this.#at)
      .map(({ word }) => word || '?')
      .join(' ');
  }

  /** Takes these words if they come next. */
  take(...words: string[]): boolean {
    const isNext = words.every((word, index) => this.#tokens[this.#at + index]?.word === word);
    this.#at += isNext ? words.length : 0;
    return isNext;
  }

  /** Takes all up to and with this word. */
  takeThrough(word: string): boolean {
    const index = this.#tokens.findIndex((token, at) => at >= this.#at && token.word === word);
    this.#at = index < 0 ? this.#at : index + 1;
    return index >= 0;
  }

  takeText(): string {
    return this.#tokens[this.#at++]?.text ?? '';
  }

  takeTable(): TableName {
    const first = this.takeText();
    return this.take('.') ? { schema: first, name: this.takeText() } : { schema: this.query.database, name: first };
  }

  /** Takes the parts between commas, up to the end or the bracket that closes them. */
  takeList(): Tokens[] {
    const parts: Token[][] = [[]];
    for (let depth = 0; this.#at < this.#tokens.length;) {
      const token = this.#tokens[this.#at++] as Token;
      depth += Number(token.word === '(') - Number(token.word === ')');
      if (depth < 0) {
        break;
      }
      if (depth === 0 && token.word === ',') {
        parts.push([]);
      } else {
        parts.at(-1)?.push(token);
      }
    }
    return parts.map((part) => new Tokens(this.query, part));
  }

  get lastText(): string {
    return this.#tokens.at(-1)?.text ?? '';
  }
}

function tokensOf(sql: string, sqlMode: number): Token[] {
  const hasBackslashes = (sqlMode & SQL_MODES.noBackslashEscapes) === 0;
  return sqlRegions(sql, { ...MYSQL_SYNTAX, hasBackslashes }).flatMap(({ kind, text, quote = '' }) => {
    if (kind === 'code') {
      return (text.match(WORD_OR_SIGN) ?? [])
        .filter((word) => word !== ';')
        .map((word) => ({ word: word.toLowerCase(), text: word }));
    }
    if (kind === 'comment') {
      const [, code] = VERSIONED.exec(text) ?? [];
      return code ? tokensOf(code, sqlMode) : [];
    }
    return { word: '', text: text.slice(1, -1).replaceAll(quote + quote, quote) };
  });
}
