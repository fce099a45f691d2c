import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type Json, type JsonObject } from './json';
import { ENVIRONMENT_PLACEHOLDER, isPrivateHeader, isSecretKey, masked, PASSWORD_BEFORE_HOST } from './secrets';

export interface Withheld {
  readonly settings: JsonObject;
  /** For people. */
  readonly places: readonly string[];
  readonly secrets: readonly string[];
}

const URL_PARAMETER = /(?<=[?&]([^=&]+)=)[^&]+/g;

/** The settings of `penstock.yaml` with an `${env.NAME}` for each secret that is written out in them. */
export function withholdSecrets(settings: JsonObject): Withheld {
  const places: string[] = [];
  const secrets: string[] = [];
  const variables = new Set<string>();
  const withhold = (secret: string, path: readonly string[]): string => {
    if (/^(?:Bearer |Basic )?$/.test(secret.replace(ENVIRONMENT_PLACEHOLDER, ''))) {
      return secret;
    }
    const words = path.slice(path.length > 1 ? 1 : 0).filter((key) => key !== 'headers');
    const base = words
      .join('_')
      .replace(/(?<=[a-z])(?=[A-Z])|\W+/g, '_')
      .replace(/^[_\d]*/, '')
      .toUpperCase();
    const variable = variables.has(base) ? `${base}_${variables.size}` : base;
    variables.add(variable);
    secrets.push(secret);
    places.push(`${path.join('.')} is now the environment variable ${variable}`);
    return `\${env.${variable}}`;
  };
  const visit = (value: Json, path: readonly string[]): Json => {
    const [section] = path;
    const key = path.at(-1) ?? '';
    if (section === 'parameterGroups' && path.length === 3 && !isDeepStrictEqual(value, masked(value, key))) {
      places.push(`${path.join('.')} is now null`);
      return null;
    }
    if (isJsonObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, visit(inner, [...path, name])]));
    }
    if (Array.isArray(value)) {
      return value.map((inner: Json) => visit(inner, path));
    }
    if (typeof value !== 'string' || ['parameterGroups', 'maskingRules', 'cleansingRules'].includes(section ?? '')) {
      return value;
    }
    if (
      isSecretKey(key) ||
      key === 'accessKeyId' ||
      (path[2] === 'headers' && isPrivateHeader(key)) ||
      (section !== 'dataSources' && key === 'url')
    ) {
      return withhold(value, path);
    }
    const owner = path.slice(0, -1);
    return value
      .replace(PASSWORD_BEFORE_HOST, (password) => withhold(password, [...owner, 'password']))
      .replace(URL_PARAMETER, (given, name: string) => (isSecretKey(name) ? withhold(given, [...owner, name]) : given));
  };
  return { settings: visit(settings, []) as JsonObject, places, secrets };
}
