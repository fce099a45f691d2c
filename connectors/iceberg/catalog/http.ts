import { LRUCache } from 'lru-cache';
import { Failure, type FailureKind, messageOf } from '../../../definitions/failure';
import { redact } from '../../../definitions/secrets';
import type { IcebergSettings } from '../spec';

const TIMEOUT_MILLIS = 120_000;
const MESSAGE_LENGTH = 500;
const EXPIRED = [401, 419];

/** These pass 2^53, so they are text here and numbers on the wire. */
const LONG_ID = /snapshot-id$/;

const accessTokens = new LRUCache<string, string>({ max: 32 });

/** The catalog has answered, and has not done what was asked unless the status is 500 or more. */
class CatalogFailure extends Failure {
  readonly status: number;

  constructor(status: number, message: string) {
    const kind: FailureKind = status >= 500 || [408, 409, 429].includes(status) ? 'transient' : 'permanent';
    super(kind, message);
    this.status = status;
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof CatalogFailure ? error.status : undefined;
}

/** JSON requests to one catalog, with its credentials. Nothing is sent twice, unless the token was refused. */
export class CatalogHttp {
  readonly #name: string;
  readonly #settings: IcebergSettings;
  readonly #base: string;

  constructor(name: string, settings: IcebergSettings) {
    this.#name = name;
    this.#settings = settings;
    this.#base = `${settings.url.replace(/(\/v1)?\/*$/, '')}/v1`;
  }

  async request<Answer>(path: string, body?: object): Promise<Answer> {
    const send = async (): Promise<Answer> => {
      const token = await this.#token();
      const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
      const content = body && { method: 'POST', body: JSON.stringify(body, withLongIds) };
      return this.#exchange(`${this.#base}/${path}`, { headers, ...content }, token);
    };
    try {
      return await send();
    } catch (error) {
      if (EXPIRED.includes(statusOf(error) ?? 0) && accessTokens.delete(JSON.stringify(this.#settings))) {
        return send();
      }
      throw error;
    }
  }

  async #token(): Promise<string | undefined> {
    const { token, clientId, clientSecret, oauthUrl, scope } = this.#settings;
    if (clientSecret === undefined) {
      if (clientId !== undefined) {
        throw new Failure('permanent', `data source "${this.#name}" has "clientId" and no "clientSecret".`);
      }
      return token;
    }
    const key = JSON.stringify(this.#settings);
    if (!accessTokens.has(key)) {
      const form = { grant_type: 'client_credentials', client_secret: clientSecret, scope };
      const answer = await this.#exchange<{ access_token: string }>(oauthUrl ?? `${this.#base}/oauth/tokens`, {
        method: 'POST',
        body: new URLSearchParams({ ...form, ...(clientId && { client_id: clientId }) }),
      });
      accessTokens.set(key, answer.access_token);
    }
    return accessTokens.get(key);
  }

  /** No failure has a `cause`, since a library's error may carry what was sent. */
  async #exchange<Answer>(address: string, request: RequestInit, token = ''): Promise<Answer> {
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username) {
      throw new Failure(
        'permanent',
        `data source "${this.#name}" needs an address such as https://catalog:8181, without a user or password.`,
      );
    }
    const place = `${this.#name} (${url.host})`;
    const hidden = (text: string): string => redact(text, [token]).slice(0, MESSAGE_LENGTH);
    const { status, text } = await fetch(url, {
      ...request,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MILLIS),
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error: Error) => {
        throw new Failure('transient', `${place}: ${hidden(messageOf(error.cause ?? error))}`);
      });
    const answer = parsed(text);
    if (status < 300 && answer) {
      return answer as Answer;
    }
    const { error, error_description } = (answer ?? {}) as { error?: { message?: string }; error_description?: string };
    const cause = answer
      ? hidden(String(error?.message ?? error_description ?? error))
      : 'the answer is not that of an Iceberg REST catalog. Check "url"';
    const advice = [...EXPIRED, 403].includes(status) ? " Check the data source's credentials and their rights." : '';
    const message = `${place}: HTTP ${status}: ${cause.replace(/\.?$/, '.')}${advice}`;
    // A gateway's 404 says nothing about a table.
    throw status === 404 && !error?.message ? new Failure('failed', message) : new CatalogFailure(status, message);
  }
}

function parsed(text: string): object | undefined {
  try {
    return JSON.parse(text, (key, value: unknown, context?: { source?: string }) =>
      LONG_ID.test(key) && typeof value === 'number' ? context?.source : value,
    );
  } catch {
    return undefined;
  }
}

function withLongIds(key: string, value: unknown): unknown {
  if (key === 'snapshot-ids') {
    return (value as string[]).map((id) => JSON.rawJSON(id));
  }
  return LONG_ID.test(key) && typeof value === 'string' ? JSON.rawJSON(value) : value;
}
