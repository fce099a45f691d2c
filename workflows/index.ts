export { backfillWorkflow, periodsWorkflow } from './backfill';
export { followWorkflow } from './follow';
export { loadWorkflow } from './load';
export { itemsWorkflow, itemWorkflow } from './nodes/for-each';
export { roundWorkflow } from './round';
export { runWorkflow } from './run';
export { tablesWorkflow } from './tables';
