const DAY_MICROS = 86_400_000_000n;
/** INT96 counts Julian days, of which the first is in 4714 BC. */
const JULIAN_EPOCH_MICROS = -2_440_588n * DAY_MICROS;
const UNSIGNED_DAY_ERROR = BigInt.asIntN(64, 2n ** 32n * DAY_MICROS) - 2n ** 64n;

/**
 * From about the year 287,000 on, Spark's count overflows into a negative day. DuckDB takes that day as unsigned, and
 * its own overflow then gives a time before the first Julian day, which differs from the true one by a constant.
 */
export function mendInt96(timestamp: string): string {
  const micros = `epoch_us(${timestamp})`;
  const mended = `make_timestamp((${micros}::HUGEINT - (${UNSIGNED_DAY_ERROR}))::BIGINT)`;
  return `CASE WHEN ${micros} < ${JULIAN_EPOCH_MICROS} THEN ${mended} ELSE ${timestamp} END`;
}
