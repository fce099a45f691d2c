import type { Session } from '../../session';
import { bigEndian, littleEndian, type Print } from './printed';

export const printAsItIs: Print = (from, length, to) => {
  to.copy(from, length);
  return true;
};

const UNICODE: Readonly<Record<string, Print>> = {
  ...{ binary: printAsItIs, utf8: printAsItIs, utf8mb3: printAsItIs, utf8mb4: printAsItIs },
  ...{ ucs2: unitPrint(2, bigEndian, false), utf32: unitPrint(4, bigEndian, false) },
  ...{ utf16: unitPrint(2, bigEndian, true), utf16le: unitPrint(2, littleEndian, true) },
};

const NO_CHARACTER = -1;

/**
 * Turns text into UTF-8. MySQL's latin1, gbk, sjis and others differ from their namesakes elsewhere, so the server is
 * asked what each character of one or two bytes means. Text with any other is not printed.
 */
export class Charsets {
  readonly #names: ReadonlyMap<number, string>;
  readonly #prints = new Map(Object.entries(UNICODE));

  private constructor(names: ReadonlyMap<number, string>) {
    this.#names = names;
  }

  /** Knows Unicode's character sets, and those of these collations. */
  static async load(session: Session, collations: ReadonlySet<string>): Promise<Charsets> {
    const rows = await session.rows<{ id: number; collation: string; name: string; width: number }>(`
      select id as id, collation_name as \`collation\`, character_set_name as name, maxlen as width
      from information_schema.collations join information_schema.character_sets using (character_set_name)`);
    const charsets = new Charsets(new Map(rows.map(({ id, name }) => [id, name])));
    for (const { collation, name, width } of rows) {
      if (collations.has(collation) && !charsets.#prints.has(name)) {
        charsets.#prints.set(name, tablePrint(await charactersOf(session, name, width)));
      }
    }
    return charsets;
  }

  printOf(collationId: number): Print | undefined {
    return this.#prints.get(this.#names.get(collationId) ?? '');
  }
}

/** The code points, by a character's bytes as one number. */
async function charactersOf(session: Session, charset: string, width: number): Promise<Int32Array> {
  const codes =
    width === 1
      ? 'select n from bytes'
      : 'select a.n * 256 + b.n as n from bytes a, bytes b where a.n = 0 or a.n > 127';
  const rows = await session.rows<{ n: number; hex: string }>(`
    with recursive bytes (n) as (select 0 union all select n + 1 from bytes where n < 255)
    select n, hex(convert(char(n using ${charset}) using utf32)) as hex from (${codes}) as codes
    where char_length(char(n using ${charset})) = 1 and length(char(n using ${charset})) = 1 + (n > 255)`);
  const characters = new Int32Array(2 ** 16).fill(NO_CHARACTER);
  const question = '?'.charCodeAt(0);
  for (const { n, hex } of rows) {
    const code = Number.parseInt(hex, 16);
    // The server gives a question mark for what Unicode lacks.
    characters[n] = hex.length === 8 && (code !== question || n === question) ? code : NO_CHARACTER;
  }
  return characters;
}

function tablePrint(characters: Int32Array): Print {
  return ({ buffer, at }, length, to) => {
    for (let place = at, end = at + length; place < end;) {
      const first = buffer[place++] as number;
      let code = characters[first] as number;
      if (code === NO_CHARACTER && first > 0 && place < end) {
        code = characters[(first << 8) | (buffer[place++] as number)] as number;
      }
      if (code === NO_CHARACTER) {
        return false;
      }
      to.character(code);
    }
    return true;
  };
}

function unitPrint(width: number, unitAt: typeof bigEndian, hasPairs: boolean): Print {
  return ({ buffer, at }, length, to) => {
    for (let place = at; place < at + length; place += width) {
      let code = unitAt(buffer, place, width);
      if (code >= 0xd800 && code < 0xe000) {
        if (!hasPairs) {
          return false;
        }
        place += width;
        code = 0x10000 + ((code & 0x3ff) << 10) + (unitAt(buffer, place, width) & 0x3ff);
      }
      to.character(code);
    }
    return true;
  };
}
