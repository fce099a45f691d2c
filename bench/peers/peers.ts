import type { Peer } from '../tool';

export const PEERS: readonly Peer[] = [];
