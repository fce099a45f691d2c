import { DateTime } from 'luxon';
import { InputError } from './problems';
import type { RunTimes } from './time-variables';

const DAY_AND_TIME = /^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d))?)?)?$/;

/** The times of a manual run: the given day, else yesterday, as if a daily schedule had fired on the day after. */
export function manualRunTimes(date: string | undefined, zone: string, now: Date): RunTimes {
  const business =
    date === undefined ? DateTime.fromJSDate(now, { zone }).minus({ days: 1 }).startOf('day') : parseDay(date, zone);
  return { business, scheduled: business.plus({ days: 1 }) };
}

function parseDay(text: string, zone: string): DateTime {
  const parts = DAY_AND_TIME.exec(text.trim());
  const [year, month, day, hour, minute, second] = (parts ?? []).slice(1).filter(Boolean).map(Number);
  const time = DateTime.fromObject({ year, month, day, hour, minute, second }, { zone });
  if (!parts || !time.isValid) {
    throw new InputError(`"${text}" is not a date. Write it as 2025-06-30, or with an hour as 2025-06-30T14`);
  }
  return time;
}

export function runTimesAt(business: number, scheduled: number, zone: string): RunTimes {
  const options = { zone, locale: 'en-US' };
  return { business: DateTime.fromMillis(business, options), scheduled: DateTime.fromMillis(scheduled, options) };
}
