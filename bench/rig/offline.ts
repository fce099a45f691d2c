import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { Stack } from '../../cli/stack';
import { HOST } from '../../harness/process';

/** For a tool with an update check that has no switch: a proxy that hangs up on every request. */
export const OFFLINE_ENVIRONMENT: Record<string, string> = {};

export async function blockOutsideRequests(stack: Stack): Promise<void> {
  const proxy = createServer((socket) => socket.destroy()).listen(0, HOST);
  await once(proxy, 'listening');
  stack.defer(() => proxy.close());
  const url = `http://${HOST}:${(proxy.address() as AddressInfo).port}`;
  Object.assign(OFFLINE_ENVIRONMENT, { HTTPS_PROXY: url, NO_PROXY: HOST });
}
