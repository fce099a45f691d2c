import { columnChanges } from './changes/columns';
import { logServer } from './changes/server';
import { useLoggingServer } from './changes/setting';
import { tasks } from './changes/tasks';
import { transactions } from './changes/transactions';
import { values } from './changes/values';

// The shared server has no binary log. Starting one takes seconds, so these share one file.
const setting = useLoggingServer();

describe('values', () => values(setting));
describe('transactions', () => transactions(setting));
describe('DDL', () => columnChanges(setting));
describe('through the API', () => tasks(setting));
describe('the server', () => logServer(setting));
