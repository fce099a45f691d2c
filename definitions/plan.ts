import type { PipelineNode, RetryPolicy } from './pipeline';

interface PlanNodeBase {
  readonly name: string;
  readonly dependsOn: readonly string[];
  readonly retryPolicy: RetryPolicy;
}

/** The shape of a pipeline, which is all that workflows see. SQL, conditions and values stay in the store. */
export type PlanNode = PlanNodeBase &
  (
    | { readonly type: 'dts_batch' }
    | { readonly type: 'sql' }
    | {
        readonly type: 'for_each';
        readonly concurrency: number;
        readonly continueOnError: boolean;
        readonly body: readonly PlanNode[];
      }
    | { readonly type: 'if_else'; readonly then: readonly PlanNode[]; readonly else: readonly PlanNode[] }
  );

export function compilePlan(nodes: readonly PipelineNode[]): PlanNode[] {
  return nodes.map((node): PlanNode => {
    const base = { name: node.name, dependsOn: node.dependsOn, retryPolicy: node.retryPolicy };
    switch (node.type) {
      case 'for_each': {
        const { type, concurrency, continueOnError } = node;
        return { ...base, type, concurrency, continueOnError, body: compilePlan(node.activities) };
      }
      case 'if_else':
        return { ...base, type: node.type, then: compilePlan(node.then), else: compilePlan(node.else) };
      default:
        return { ...base, type: node.type };
    }
  });
}

/** One step down from the top of a pipeline: into an item of a `for_each`, or a branch of an `if_else`. */
export interface Descent {
  readonly name: string;
  readonly into: number | 'then' | 'else';
}

/** One node of one run. */
export interface NodeAddress {
  readonly runId: string;
  readonly trail: readonly Descent[];
  readonly name: string;
}

/** Such as `each_table[2]/wanted/copy`. */
export function pathOf({ trail, name }: Omit<NodeAddress, 'runId'>): string {
  const above = trail.map((step) => (typeof step.into === 'number' ? `${step.name}[${step.into}]` : step.name));
  return [...above, name].join('/');
}
