/** A database of its own on a test server, reached by a client that shares no code with the connector. */
export interface TestSql {
  /** The entry in penstock.yaml. */
  readonly dataSource: object;
  /** What this server misreads in a name or a string, however it is quoted. */
  readonly misreads?: readonly string[];
  /** Runs a script. Gives a line for each row, with | between the values and NULL for none. */
  sql(text: string): Promise<string>;
  /** As `sql`, where a table that is being made would block a query. Such a query gives nothing. */
  peek?(queries: string[]): Promise<string>;
  /** Runs a statement in a transaction that stays open, and gives the way to commit it. */
  begin(statement: string): Promise<() => Promise<unknown>>;
  /** With views, and with Penstock's own tables. */
  tables(): Promise<string[]>;
  primaryKey(table: string): Promise<string[]>;
  /** Of other sessions in this database. */
  openTransactions(): Promise<number>;
}

/** What the tests that all SQL databases share need to know of one. They write standard SQL otherwise. */
export interface SqlSystem {
  create(): Promise<TestSql>;
  /** A type for up to 100 characters of any script, which can be a key. */
  readonly text: string;
  /** A type for a date and a time, with six digits of the second. */
  readonly clock: string;
  /** A type for a key that the server counts up. */
  readonly serial: string;
  literal(text: string): string;
}

/** INSERTs of these tuples, at most 1,000 in each. */
export function insertSql(table, tuples: string[]) {
  const starts = Array.from({ length: Math.ceil(tuples.length / 1000) }, (_, index) => index * 1000);
  return starts.map((start) => `insert into ${table} values ${tuples.slice(start, start + 1000)};`).join('\n');
}

export async function leftoversOf(database: TestSql) {
  const tables = await database.tables();
  const splits = tables.includes('_penstock_ledger')
    ? await database.sql('select load_key from _penstock_ledger where part >= 0')
    : '';
  return [...tables.filter((name) => name.startsWith('_penstock_stage')), ...splits.split('\n').filter(Boolean)];
}
