/** What a text in the place of a source column's name stands for. */
export type ColumnSource =
  | { readonly kind: 'column'; readonly name: string }
  | { readonly kind: 'constant'; readonly text: string }
  | { readonly kind: 'expression'; readonly text: string; readonly name: string };

const CONSTANT = /^'((?:[^']|'')*)'$/;
const ALIAS = /\sas\s+("(?:[^"]|"")+"|[\p{L}\p{N}_]+|\$\{\w+\})$/iu;

export function parseColumnSource(written: string): ColumnSource {
  const text = written.trim();
  const constant = CONSTANT.exec(text)?.[1];
  if (constant !== undefined) {
    return { kind: 'constant', text: constant.replaceAll("''", "'") };
  }
  const alias = ALIAS.exec(text);
  if (!alias?.[1]) {
    return { kind: 'column', name: written };
  }
  const name = alias[1].startsWith('"') ? alias[1].slice(1, -1).replaceAll('""', '"') : alias[1];
  return { kind: 'expression', text: text.slice(0, alias.index).trim(), name };
}
