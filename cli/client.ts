import type { Agent, IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../definitions/failure';
import type { DefinitionKind } from '../definitions/kinds';
import { InputError, type Problem } from '../definitions/problems';

export class UnreachableError extends Error {}

export interface Answer<Body> {
  readonly status: number;
  readonly headers: IncomingMessage['headers'];
  readonly body: Body;
}

const ANSWER_MILLIS = 600_000;

/** The HTTP API. It uses `node:http`, which loads in a fraction of the time that `fetch` does. */
export class Client {
  readonly url: string;
  readonly #token: string;
  readonly #http: typeof import('node:http');
  readonly #agent: Agent;

  constructor(url: string, token: string) {
    if (!/^https?:\/\//.test(url)) {
      throw new InputError('PENSTOCK_URL must start with http:// or https://');
    }
    this.url = url.replace(/\/+$/, '');
    this.#token = token;
    this.#http = require(url.startsWith('https') ? 'node:https' : 'node:http');
    this.#agent = new this.#http.Agent({ keepAlive: true });
  }

  /** A text body is sent as it is, and any other as JSON. */
  async call<Body>(method: string, path: string, body?: string | object): Promise<Body> {
    return (await this.ask<Body>(method, path, body)).body;
  }

  /** For work that takes as long as its tables are large. */
  async callPatiently<Body>(path: string, body: object): Promise<Body> {
    return (await this.ask<Body>('POST', path, body, 0)).body;
  }

  /** The entries of a route that counts them in `X-Total-Count`, up to `most`. */
  async pages<Entry>(
    pathOf: (page: { limit: number; offset: number }) => string,
    size: number,
    most = Number.POSITIVE_INFINITY,
  ): Promise<{ entries: Entry[]; total: number }> {
    let entries: Entry[] = [];
    for (;;) {
      const page = { limit: Math.min(size, most - entries.length), offset: entries.length };
      const { body, headers } = await this.ask<Entry[]>('GET', pathOf(page));
      const total = Number(headers['x-total-count']);
      entries = entries.concat(body);
      if (body.length === 0 || entries.length >= Math.min(most, total)) {
        return { entries, total };
      }
    }
  }

  async ask<Body>(method: string, path: string, body?: string | object, timeout?: number): Promise<Answer<Body>> {
    const answer = await this.send<{ error?: string; problems?: Problem[] }>(method, `/api${path}`, body, timeout);
    const { error = `the server answered ${answer.status}`, problems } = answer.body;
    if (answer.status >= 400) {
      throw answer.status < 500 ? new InputError(problems ?? error) : new UnreachableError(error);
    }
    return answer as Answer<Body>;
  }

  async send<Body>(
    method: string,
    path: string,
    body?: string | object,
    timeout = ANSWER_MILLIS,
  ): Promise<Answer<Body>> {
    const type = typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
    const options = {
      method,
      timeout,
      agent: this.#agent,
      headers: { authorization: `Bearer ${this.#token}`, 'content-type': type },
    };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const request = this.#http.request(this.url + path, options, resolve).on('error', reject);
        request.on('timeout', () => request.destroy(new Error('it does not answer')));
        request.end(typeof body === 'object' ? JSON.stringify(body) : body);
      });
      return { status: response.statusCode ?? 0, headers: response.headers, body: JSON.parse(await text(response)) };
    } catch (error) {
      throw new UnreachableError(`cannot reach Penstock at ${new URL(this.url).origin}: ${messageOf(error)}`);
    }
  }

  close(): void {
    this.#agent.destroy();
  }
}

export function runPath(id: string, rest = ''): string {
  return `/runs/${encodeURIComponent(id)}${rest}`;
}

export function backfillPath(id: string, rest = ''): string {
  return `/backfills/${encodeURIComponent(id)}${rest}`;
}

export function definitionPath(kind: DefinitionKind, name: string, rest = ''): string {
  return `/${kind}s/${encodeURIComponent(name)}${rest}`;
}

/** Of the values that are given. */
export function queryOf(values: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(values).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return `?${new URLSearchParams(given)}`;
}
