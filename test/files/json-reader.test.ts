import { type ReadResult, ScratchFolder } from './scratch-folder';

let folder: ScratchFolder;
beforeEach(() => {
  folder = new ScratchFolder();
});
afterEach(() => folder.remove());

function read(content: string, path = 'a.jsonl'): Promise<ReadResult> {
  folder.put({ [path]: content });
  return folder.read({ path }, { inferTypes: true });
}

test('keeps every digit, at the top and inside nested values', async () => {
  const numbers = ['1.10', '12345678901234567890.123456789012345678', '9007199254740993', '-0', '1e400', '-1.5E-7'];
  const lines = numbers.map((number) => `{"n": ${number}, "o": {"k": [${number}, "1.10 \\" 2.0\\\\"]}}\n`);
  const { rows } = await read(lines.join(''));
  expect(rows).toEqual(numbers.map((number) => [number, `{"k":[${number},"1.10 \\" 2.0\\\\"]}`]));
});

test('finds keys of any spelling in any row', async () => {
  const keys = ['z', 'Z', '', 'a/b', '~0', '*', '0', '$.x', "it's", '"', '仓', 'a\0b', '__proto__'];
  const { names, rows } = await read(
    `{"z":null}\n\n{${keys.map((key, index) => `${JSON.stringify(key)}:${index}`).join(',')}}`,
  );
  expect(names).toEqual(keys);
  expect(rows).toEqual([keys.map(() => null), keys.map((_, index) => String(index))]);
});

test('unquotes strings, and never takes one for a number, a boolean or NULL', async () => {
  const { schema, rows } = await read(
    '{"s":"12","b":"true","d":"2025-01-31","n":12,"t":true,"j":[1],"m":{},"x":"null"}\r\n' +
      '{"s":"7","b":"false","d":null,"n":7,"t":false,"j":{},"m":"\\u00e9\\n\\"","x":""}\r\n',
  );
  expect(schema.columns.map(({ type }) => type.kind).join(' ')).toBe('text text date integer boolean json text text');
  expect(rows).toEqual([
    ['12', 'true', '2025-01-31', '12', 'true', '[1]', '{}', 'null'],
    ['7', 'false', null, '7', 'false', '{}', 'é\n"', ''],
  ]);
});

test('a line that is no object is malformed', async () => {
  const bad = ['[1.5]', '{"a":1.5', '{"a":01.5}', '{"a":1.2.3}', '{"a":1,"a":2}', 'null', '{"a":"\x01"}'];
  const { rows, malformed, rowsRead } = await read(['{"a":1}', ...bad, '{"a":2}'].join('\n'));
  expect(rows).toEqual([['1'], ['2']]);
  expect(rowsRead).toBe(9);
  expect(malformed.map(({ origin, record }) => `${origin} ${record}`).sort()).toEqual(
    bad.map((line, index) => `a.jsonl:${index + 2} ${line}`),
  );
});

test('reads a pretty-printed array, and refuses one that is cut short', async () => {
  const text = '\ufeff[\r\n  {\r\n    "a": 1.50,\r\n    "b": "]}"\r\n  },\r\n  {"a": 2}\r\n]\r\n';
  expect(await read(text, 'a.json')).toMatchObject({
    rows: [
      ['1.50', ']}'],
      ['2', null],
    ],
    origins: ['a.json:2', 'a.json:6'],
  });
  await expect(read(text.slice(0, -3), 'a.json')).rejects.toThrow('the JSON array is never closed');
});

test('reads lines and arrays in one folder, with malformed rows in both', async () => {
  folder.put({ 't/a.json': '[{"a":1},5]', 't/b.json': '{"b":2}\nx\n' });
  const { rows, malformed } = await folder.read({ path: 't' });
  expect(rows).toEqual([
    ['1', null],
    [null, '2'],
  ]);
  expect(malformed.map(({ origin }) => origin)).toEqual(['t/a.json:1', 't/b.json:2']);
});

test('a file without any object names the cause', async () => {
  await expect(read('a,b\n1,2\n')).rejects.toThrow('no row is a JSON object');
  await expect(read('')).rejects.toThrow('is empty');
  expect((await read('[]', 'a.json')).rows).toEqual([]);
});
