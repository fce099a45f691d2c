import { InvalidArgumentError, Option } from 'commander';

export function date(): Option {
  return new Option('--date <date>', 'the business date (default: yesterday)');
}

export function names(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').map((name) => name.trim())];
}

export function share(text: string): number {
  const value = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (!(value > 0 && value <= 1)) {
    throw new InvalidArgumentError('Write it as 0.8 or as 80%.');
  }
  return value;
}

export function kind(): Option {
  return new Option('--kind <kind>', 'where the name alone does not tell').choices(['pipeline', 'task']);
}

export function parameter(): Option {
  return new Option('--param <name=value>', 'a parameter; may be repeated').argParser(
    (text, parameters: Record<string, string> | undefined) => {
      const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
      if (name === undefined || value === undefined) {
        throw new InvalidArgumentError('Write it as name=value.');
      }
      return { ...parameters, [name]: value };
    },
  );
}

export function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > most) {
      throw new InvalidArgumentError(`It must be a whole number up to ${most}.`);
    }
    return Number(text);
  };
}
