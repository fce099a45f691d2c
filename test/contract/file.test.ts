import { localFolder } from './drivers/files';
import { connectorContract, formatContract } from './suite';

describe('parquet', () => connectorContract(localFolder('parquet')));
describe.each(['csv', 'jsonl'])('%s', (format) => formatContract(localFolder(format)));
