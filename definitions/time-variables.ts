import type { DateTime } from 'luxon';
import { CLOCKS } from './formula/syntax';

export interface Variable {
  readonly type: 'date' | 'number' | 'text';
  readonly text: string;
}

/** The two instants of a run, in the workspace's zone. */
export interface RunTimes {
  readonly business: DateTime;
  readonly scheduled: DateTime;
}

export const TIME_VARIABLE_NAMES = [
  'DATE',
  'date',
  'day',
  'HOUR',
  'hour',
  'azkaban.flow.current.date',
  'azkaban.flow.1.days.ago',
];

const BUSINESS = /^(?:(DATE|date|day)|(HOUR|hour))\s*(?:([+-])\s*(\d{1,5}))?$/;
const SCHEDULED = /^azkaban\.flow\.(?:current\.date|(\d{1,5})\.days\.ago)$/;

const SPELLINGS: Readonly<Record<string, { readonly type: Variable['type']; readonly format: string }>> = {
  DATE: { type: 'date', format: 'yyyy-MM-dd' },
  date: { type: 'text', format: 'yyyyMMdd' },
  day: { type: 'text', format: 'dd' },
  HOUR: { type: 'number', format: 'H' },
  hour: { type: 'text', format: 'HH' },
};

export function isTimeVariable(name: string): boolean {
  return BUSINESS.test(name) || SCHEDULED.test(name);
}

export function isClock(name: string): boolean {
  return name === CLOCKS.NOW || name === CLOCKS.TODAY;
}

/** `started` is in the workspace's zone. */
export function clockVariable(name: string, started: DateTime): Variable | undefined {
  const text = name === CLOCKS.NOW ? started.toUTC().toISO() : started.toISODate();
  return isClock(name) && text ? { type: 'date', text } : undefined;
}

export function timeVariable(name: string, times: RunTimes): Variable | undefined {
  const scheduled = SCHEDULED.exec(name);
  if (scheduled) {
    return { type: 'date', text: times.scheduled.minus({ days: Number(scheduled[1] ?? 0) }).toFormat('yyyy-MM-dd') };
  }
  const [, daily, hourly, sign = '+', amount = '0'] = BUSINESS.exec(name) ?? [];
  const spelling = SPELLINGS[daily ?? hourly ?? ''];
  if (!spelling) {
    return undefined;
  }
  const shifted = times.business.plus({ [daily ? 'days' : 'hours']: Number(sign + amount) });
  return { type: spelling.type, text: shifted.toFormat(spelling.format) };
}
