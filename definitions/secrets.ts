import { Failure } from './failure';
import { isJsonObject, type Json } from './json';

export type Environment = Readonly<Record<string, string | undefined>>;

export const ENVIRONMENT_PLACEHOLDER = /\$\{env\.(\w+)\}/g;
const SECRET_KEY = /passw(?:or)?d|secret|token|authorization|cookie|(?:api|masking)[-_]?key/i;
export const PASSWORD_BEFORE_HOST = /(?<=^\w{1,32}:\/\/[^:/]{0,256}:).+(?=@)/s;
const URL_PASSWORD = /^\w+:\/\/[^:/]*:(.+)@|[?&]password=([^&]+)/g;

/** Whether the name of a setting, header or field says that its value is a secret. */
export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key);
}

/** Whether a header of a channel or service may hold a secret, as any but a few well-known ones may. */
export function isPrivateHeader(name: string): boolean {
  return !/^(?:accept|content-|user-agent)/i.test(name);
}

/** With `***` for each field whose name says that it is a secret, and for the password of each URL. */
export function masked(value: Json, name = ''): Json {
  if (isSecretKey(name)) {
    return '***';
  }
  if (isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, masked(inner, key)]));
  }
  if (typeof value === 'string') {
    return value.replace(PASSWORD_BEFORE_HOST, '***');
  }
  return Array.isArray(value) ? value.map((inner: Json) => masked(inner)) : value;
}

/** Settings with each `${env.NAME}` filled in. `owner` is such as `data source "shop"`. */
export function fillEnvironment<Settings>(owner: string, settings: Settings, environment: Environment): Settings {
  const fill = (text: string): string =>
    text.replace(ENVIRONMENT_PLACEHOLDER, (_placeholder, variable: string, offset: number) => {
      const value = environment[variable];
      if (value === undefined) {
        throw new Failure(
          'permanent',
          `penstock.yaml: ${owner} needs the environment variable ${variable}, which the worker lacks`,
        );
      }
      // A password may hold @, / or #, which would otherwise end its part of the URL.
      const inCredentials = /^\w+:\/\/[^@/]*$/.test(text.slice(0, offset)) && text.includes('@', offset);
      return inCredentials ? encodeURIComponent(value) : value;
    });
  return JSON.parse(JSON.stringify(settings), (_key, value: unknown) =>
    typeof value === 'string' ? fill(value) : value,
  );
}

/** The passwords and keys among filled-in settings, in each spelling that a driver might echo. */
export function secretsOf(settings: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => {
    if (typeof value !== 'string') {
      return [];
    }
    if (SECRET_KEY.test(key)) {
      return [value];
    }
    const passwords = [...value.matchAll(URL_PASSWORD)].map((match) => match[1] ?? match[2] ?? '');
    return passwords.flatMap((password) => [password, new URLSearchParams(`p=${password}`).get('p') ?? password]);
  });
}

/** Hides secrets where they stand as a word, so that a short password does not garble the rest of a message. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets.filter(Boolean).reduce((result, secret) => {
    const escaped = secret.replace(/\W/g, '\\$&');
    return result.replace(new RegExp(`(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])`, 'g'), '***');
  }, text);
}

/** What is left of settings once a user, a password or a key may change. */
export function withoutCredentials(settings: Readonly<Record<string, unknown>>): Record<string, unknown> {
  const kept = Object.entries(settings).filter(([key]) => !SECRET_KEY.test(key) && !/^accessKey|^maxConn/.test(key));
  return Object.fromEntries(
    kept.map(([key, value]) => [key, typeof value === 'string' ? value.replace(/(?<=:\/\/).*@|\?.*/g, '') : value]),
  );
}
