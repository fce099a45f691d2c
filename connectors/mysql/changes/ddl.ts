import type { TableName } from '../../sql/words';
import { SQL_MODES } from './query';
import type { Tokens } from './tokens';

// DDL is read only as far as it is sure to leave every value in place. Whatever else it does to a table, that table is
// copied again.

/** Where a column goes: after another, or first if that is null. */
type Placed = { readonly name: string; readonly type: string; readonly after?: string | null };

export type Effect =
  | ({ readonly kind: 'add' | 'modify' } & Placed)
  | { readonly kind: 'drop'; readonly name: string }
  | { readonly kind: 'truncate' | 'cascade' }
  | { readonly kind: 'recopy'; readonly why: string };

/** Without a name it is about each table of its database. */
export interface TableEffect {
  readonly table: Pick<TableName, 'schema'> & Partial<TableName>;
  readonly effect: Effect;
}

const NO_COLUMN = /^(?:index|key|fulltext|spatial|unique|foreign|check|constraint|primary|partition)\b/;
const TABLE_OPTION = String.raw`(?:(?:default )?(?:charset|character set|collate)|algorithm|lock|comment|auto_increment|row_format|key_block_size|stats_\w+|compression|encryption|tablespace) (?:= )?\S+|engine (?:= )?innodb|force|with(?:out)? validation|(?:en|dis)able keys`;
const HARMLESS = new RegExp(
  [
    `^(?:(?:${TABLE_OPTION})(?: |$))*(?:$|partition by |remove partitioning$)`,
    '^(?:alter|order by|rename (?:index|key)) ',
    '^(?:add|reorganize|coalesce|analyze|check|optimize|rebuild) partition ',
    '^(?:add|drop) (?:constraint|index|key|fulltext|spatial|unique|foreign|check) ',
  ].join('|'),
);
const ALIASES: Readonly<Record<string, string>> = {
  ...{ integer: 'int', bool: 'tinyint', boolean: 'tinyint', numeric: 'decimal', dec: 'decimal', fixed: 'decimal' },
  ...{ real: 'double', nvarchar: 'varchar', nchar: 'char', serial: 'bigint unsigned' },
};

const recopy = (why: string): Effect => ({ kind: 'recopy', why });

export function effectsOf(statement: Tokens): TableEffect[] {
  if (statement.take('truncate')) {
    statement.take('table');
    const effect: Effect = statement.query.usesTemporaryTable
      ? recopy('it, or a temporary table of its name, was truncated')
      : { kind: 'truncate' };
    return [{ table: statement.takeTable(), effect }];
  }
  if (statement.take('alter', 'table')) {
    const table = statement.takeTable();
    // Rows whose value is in none of the new lists are deleted without a word.
    if (/\breorganize partition .* values in /.test(statement.words)) {
      return [{ table, effect: recopy('a list partition was reorganized') }];
    }
    return statement.takeList().flatMap((clause) => effectsOfClause(table, clause));
  }
  if (statement.take('rename', 'table') || statement.take('rename', 'tables')) {
    const tables = statement
      .takeList()
      .flatMap((pair) => [pair.takeTable(), ...(pair.take('to') ? [pair.takeTable()] : [])]);
    return tables.map((table) => ({ table, effect: recopy('it was renamed or replaced') }));
  }
  const dropped = ['table', 'tables', 'database', 'schema'].find((word) => statement.take('drop', word));
  statement.take('if', 'exists');
  return (dropped ? statement.takeList() : []).map((name) => ({
    table: dropped?.startsWith('table') ? name.takeTable() : { schema: name.takeText() },
    effect: recopy('it was dropped'),
  }));
}

function effectsOfClause(table: TableName, clause: Tokens): TableEffect[] {
  const { words } = clause;
  const own = (effects: Effect[]): TableEffect[] => effects.map((effect) => ({ table, effect }));
  const both = (why: string): TableEffect[] =>
    [table, clause.takeTable()].map((each) => ({ table: each, effect: recopy(why) }));
  const cascades = own(/\bon (?:delete|update) (?:cascade|set null)\b/.test(words) ? [{ kind: 'cascade' }] : []);
  if (HARMLESS.test(words) && !/\bprimary key\b/.test(words)) {
    return cascades;
  }
  if (/^exchange partition /.test(words) && clause.takeThrough('table')) {
    return both('a partition was exchanged');
  }
  if (!words.startsWith('rename column ') && clause.take('rename')) {
    clause.take('to') || clause.take('as') || clause.take('=');
    return both('it was renamed or replaced');
  }
  if (/^(?:drop|truncate) partition /.test(words)) {
    return own([recopy(`a partition was ${words.startsWith('drop') ? 'dropped' : 'truncated'}`)]);
  }
  return [
    ...cascades,
    ...own(effectsOnColumns(clause) ?? [recopy('it was altered in a way that can change its rows')]),
  ];
}

function effectsOnColumns(clause: Tokens): Effect[] | undefined {
  const verb = ['add', 'drop', 'modify', 'change'].find((word) => clause.take(word));
  clause.take('column');
  if (!verb || NO_COLUMN.test(clause.words)) {
    return undefined;
  }
  if (verb === 'drop') {
    return [{ kind: 'drop', name: clause.takeText() }];
  }
  if (verb === 'add') {
    const definitions = clause.take('(') ? clause.takeList() : [clause];
    const columns = definitions.filter(({ words }) => !NO_COLUMN.test(words));
    return columns.map((definition) => ({ kind: 'add', ...takeColumn(definition) }));
  }
  const oldName = verb === 'change' ? clause.takeText() : undefined;
  // Each of these can fill in or compute values, and so can any new type outside a strict mode.
  const isSure = !/ (?:as \(|auto_increment\b|serial\b|primary key\b)|^\S+ timestamp .*not null/.test(clause.words);
  const column = takeColumn(clause);
  const isStrict = (clause.query.sqlMode & SQL_MODES.strict) !== 0;
  return isSure && isStrict && (oldName ?? column.name) === column.name ? [{ kind: 'modify', ...column }] : undefined;
}

function takeColumn(definition: Tokens): Placed {
  const name = definition.takeText();
  const word = definition.takeText().toLowerCase();
  const hasMembers = word === 'enum' || word === 'set';
  const spell = (part: Tokens): string => (hasMembers ? `'${part.lastText.replaceAll("'", "''")}'` : part.lastText);
  const sizes = definition.take('(') ? `(${definition.takeList().map(spell)})` : '';
  const { words } = definition;
  const sign = /^(?:signed )?(?:unsigned|zerofill)\b/.test(words) ? ' unsigned' : '';
  const after = /(?:^| )after \S+$/.test(words) ? definition.lastText : /(?:^| )first$/.test(words) ? null : undefined;
  return { name, type: `${ALIASES[word] ?? word}${sizes}${sign}`, after };
}
