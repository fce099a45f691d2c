import { bucket } from './drivers/files';
import { connectorContract, formatContract } from './suite';

describe('parquet', () => connectorContract(bucket('parquet')));
describe.each(['csv', 'jsonl'])('%s', (format) => formatContract(bucket(format)));
