import type { Figure } from '../figures';

const MOST_PADDING = 60;

/** Padded, so that it can be read in a terminal too. Nothing, if there are no rows. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const all = [header, ...rows].map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  const widths = header.map((_, column) =>
    Math.min(MOST_PADDING, Math.max(3, ...all.map((cells) => cells[column]?.length ?? 0))),
  );
  const line = (cells: readonly string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? '').padEnd(width)).join(' | ')} |`;
  const [head = [], ...body] = all;
  const rule = widths.map((width) => '-'.repeat(width));
  return rows.length > 0 ? [head, rule, ...body].map(line).join('\n') : '';
}

/** Nothing, if the last part is empty. */
export function section(title: string, ...parts: string[]): string {
  return parts.at(-1) ? [`### ${title}`, ...parts].join('\n\n') : '';
}

export function formatFigure(figure: Figure | undefined, digits: number, unit = ''): string {
  return figure ? `${figure.isLowerBound ? 'more than ' : ''}${figure.value.toFixed(digits)}${unit}` : '';
}
