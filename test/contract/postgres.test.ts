import { postgres } from './drivers/postgres';
import { connectorContract } from './suite';

connectorContract(postgres);
