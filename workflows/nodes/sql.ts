import type { JsonObject } from '../../definitions/json';
import { type NodeAddress, pathOf } from '../../definitions/plan';
import { type Execution, summaryOf, work } from '../context';

export function runSql(execution: Execution, address: NodeAddress): Promise<JsonObject> {
  return work(execution, summaryOf(pathOf(address), 'sql')).runStatement(address);
}
