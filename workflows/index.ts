export { loadWorkflow } from './load';
export { tablesWorkflow } from './nodes/copy';
export { itemsWorkflow, itemWorkflow } from './nodes/for-each';
export { runWorkflow } from './run';
