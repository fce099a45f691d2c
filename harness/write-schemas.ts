import { mkdirSync, writeFileSync } from 'node:fs';
import { CONNECTORS } from '../connectors/registry';
import { jsonSchemas } from '../definitions/json-schemas';

mkdirSync('schemas', { recursive: true });
for (const [file, schema] of Object.entries(jsonSchemas(CONNECTORS))) {
  writeFileSync(`schemas/${file}`, `${JSON.stringify(schema, null, 2)}\n`);
}
