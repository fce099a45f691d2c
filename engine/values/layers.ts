/** Gives an expression a name under which later expressions can use it. */
export type Define = (sql: string) => string;

/** Leaves an expression unnamed. DuckDB computes a constant once, but only where it is written out in one piece. */
export const inline: Define = (sql) => `(${sql})`;

/**
 * Named expressions over the columns of a query, each computed once per row. They become nested SELECTs, because
 * DuckDB expands an alias that is used in the same SELECT and computes it again.
 */
export class Layers {
  readonly #layers: string[][] = [];
  readonly #depths = new Map<string, number>();
  readonly #names = new Map<string, string>();

  readonly define: Define = (sql) => {
    if (/^(c|e_)\d+$/.test(sql)) {
      return sql;
    }
    return this.#names.get(sql) ?? this.#add(sql);
  };

  /** A SELECT of the query's columns and of all that was defined. */
  over(query: string): string {
    return this.#layers.reduce((inner, layer) => `SELECT *, ${layer.join(',\n')} FROM (${inner})`, query);
  }

  #add(sql: string): string {
    const name = `e_${this.#names.size}`;
    const used = sql.match(/\be_\d+\b/g) ?? [];
    const depth = used.reduce((deepest, other) => Math.max(deepest, this.#depths.get(other) ?? -1), -1) + 1;
    this.#layers[depth] ??= [];
    this.#layers[depth].push(`${sql} AS ${name}`);
    this.#depths.set(name, depth);
    this.#names.set(sql, name);
    return name;
  }
}
