import { isDeepStrictEqual } from 'node:util';
import type { SourceColumn } from '../../connectors/columns';
import type { DescribeRequest, Source, SourceSchema, SourceTable } from '../../connectors/contract';
import type { ColumnProcessing } from '../../definitions/processing/columns';
import type { ReaderParameters } from '../../definitions/task';
import type { CopyTask } from '../copy-task';
import { keepPartitions } from '../file-filter';
import { columnOf, type SourceSide } from '../mapping/offers';
import { withoutHeaderValues } from '../processing/withhold';
import type { Endpoint, Runtime } from '../runtime';

export interface DescribedSource extends SourceSchema {
  readonly label: string;
  readonly holdsSnapshot: boolean;
  readonly partitionColumns: readonly string[];
  describeExpressions(expressions: readonly string[]): Promise<readonly SourceColumn[]>;
  /** The source, ready to plan. One that applies the filters itself must plan with them as `spelled` has them. */
  planner(spelled: ReaderParameters): Promise<Source>;
}

export interface SourceRequest
  extends Pick<CopyTask, 'scope' | 'timezone'>,
    Pick<DescribeRequest, 'inferTypes' | 'since' | 'signal'> {
  readonly reader: ReaderParameters;
  readonly tables: readonly SourceTable[];
  readonly processing: ColumnProcessing;
}

export async function describeSource(
  runtime: Runtime,
  from: Endpoint,
  request: SourceRequest,
): Promise<DescribedSource> {
  const { reader, tables, inferTypes, since, signal } = request;
  const source = from.connector.source(from.dataSource, reader, tables);
  const partitionColumns = new Set<string>();
  const describing: DescribeRequest = {
    ...{ inferTypes, since, signal },
    expressions: [],
    keepPartitions(partitions) {
      for (const name of partitions.flatMap(Object.keys)) {
        partitionColumns.add(name);
      }
      return keepPartitions(runtime, reader, request, partitions, signal);
    },
    spool: () => runtime.openSpool(signal),
  };
  return {
    ...(await source.describe(describing).catch(withoutHeaderValues(reader, request.processing))),
    label: source.label,
    holdsSnapshot: source.hold !== undefined,
    partitionColumns: [...partitionColumns],
    describeExpressions: async (expressions) => (await source.describe({ ...describing, expressions })).expressions,
    async planner(spelled) {
      const isRespelled = from.capabilities.expressions !== 'formula' && !isDeepStrictEqual(spelled, reader);
      const respelled = isRespelled ? from.connector.source(from.dataSource, spelled, tables) : undefined;
      await respelled?.describe(describing);
      return respelled ?? source;
    },
  };
}

/** A filter may name its column in any case. */
export function withSourceSpelling(reader: ReaderParameters, source: SourceSide): ReaderParameters {
  const filters = reader.filters?.map((filter) => ({ ...filter, column: columnOf(filter.column, source).name }));
  return filters ? { ...reader, filters } : reader;
}
