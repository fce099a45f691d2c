import { useDevWorkspace } from '../support/dev-workspace';
import { useLogicalServer } from '../sync/setting';
import { describeChecks } from './checks';
import { describeColumns } from './columns';
import { describeMasking } from './masking';
import { describeReconciliation } from './reconciliation';
import { describeSyncs } from './syncs';
import { describeTransforms } from './transforms';

const logical = useLogicalServer();
const setting = useDevWorkspace({ timezone: 'Asia/Shanghai' });

describeColumns(setting);
describeMasking(setting);
describeTransforms(setting);
describeChecks(setting);
describeReconciliation(setting);
describeSyncs(setting, logical);
