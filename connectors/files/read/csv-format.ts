import { isUsualSpelling } from '../../bulk/spelling';
import type { SourceSchema } from '../../contract';
import { type CsvOptions, checkCsvOptions, pipedDialect } from '../csv-options';
import { loadKeyOf } from '../file-names';
import { ColumnEvidence } from './column-evidence';
import { openCsv } from './csv-opening';
import type { ReadContext } from './format-reader';
import { delimitedScanner, MISQUOTED, type Scanner } from './framer';
import { matchColumns } from './match-columns';
import { plainRecords } from './plain-records';
import type { RecordFile, RecordRules } from './record-file';
import type { ColumnSurvey, Head, Opening, Rows, TextFormat } from './text-format';

type CsvLayout = {
  readonly delimiter: string;
  readonly names: readonly string[];
  readonly keepEmpty: boolean;
};

export class CsvFormat implements TextFormat<CsvLayout> {
  readonly #context: ReadContext;

  constructor(context: ReadContext) {
    this.#context = context;
  }

  open(head: Head): Opening<CsvLayout> | undefined {
    const { reader, place } = this.#context;
    if (reader.delimiter) {
      checkCsvOptions(place(head.path), this.#options(reader.delimiter));
    }
    const opening = openCsv(this.#context, head);
    if (!opening) {
      return undefined;
    }
    const { delimiter, names, position, notes } = opening;
    checkCsvOptions(place(head.path), this.#options(delimiter));
    const keepEmpty = !(reader.skipEmptyRows ?? loadKeyOf(head.path) === undefined);
    return { layout: { delimiter, names, keepEmpty }, position, notes };
  }

  scanner({ delimiter }: CsvLayout): Scanner {
    return delimitedScanner(delimiter, this.#options(delimiter).quote);
  }

  isCuttable(): boolean {
    return true;
  }

  piping({ delimiter, names }: CsvLayout): SourceSchema['piping'] {
    const dialect = pipedDialect(this.#options(delimiter));
    return dialect && { ...dialect, names };
  }

  rules({ delimiter, names, keepEmpty }: CsvLayout): RecordRules {
    const explain = (fields: number): string =>
      fields === MISQUOTED
        ? 'Text follows a closing quote. A quote inside a quoted field must be doubled.'
        : `The line has ${fields} field(s) separated by ${JSON.stringify(delimiter)}, where ${names.length} are expected.`;
    return { ...this.#options(delimiter), width: names.length, keepEmpty, explain };
  }

  survey(files: readonly { path: string; layout: CsvLayout }[], inferTypes: boolean): ColumnSurvey<CsvLayout> {
    const named = files.map(({ path, layout }) => ({ path, names: layout.names }));
    const names = matchColumns(this.#context, named, 'column');
    const evidence = new ColumnEvidence(this.#context.reader);
    return {
      needsRows: inferTypes,
      observe: async (records, layout, spool) =>
        evidence.observe(spool, layout.names, await this.rows(records, layout, layout.names)),
      known: (layout) => {
        const dialect = isUsualSpelling(this.#context.reader) && pipedDialect(this.#options(layout.delimiter));
        const fields = layout.names.map((name) => ({ value: evidence.expected(name), nullable: true }));
        return dialect ? plainRecords(fields, dialect) : undefined;
      },
      columns: () => names.map((name) => ({ name, type: evidence.typeOf(name), nullable: true, form: 'loose' })),
    };
  }

  async rows(records: RecordFile, layout: CsvLayout, names: readonly string[]): Promise<Rows> {
    const fields = new Map(layout.names.map((name, index) => [name, `f${index}`]));
    return { from: records.table(), values: names.map((name) => fields.get(name) ?? 'NULL::VARCHAR') };
  }

  #options(delimiter: string): CsvOptions {
    const { quote = '"', nullMarker = '' } = this.#context.reader;
    return { delimiter, quote, nullMarker };
  }
}
