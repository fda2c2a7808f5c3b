import { DAYS_OF_WEEK, type ScheduleSpec } from '@temporalio/client';
import { toCurrentTimeZoneName } from '../../../lib/time-zones.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import type { Schedule } from './model.ts';

type Timing = Pick<Schedule, 'frequency' | 'time' | 'timeZone' | 'dayOfWeek' | 'dayOfMonth'>;

const HOUR_MS = 60 * 60 * 1000;

/** Temporal needs the zone's name in its own letter case, and takes no offset. */
export function normalizeTimeZone(name: string): string {
  try {
    const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions();
    if (/^[A-Z]/.test(timeZone)) return toCurrentTimeZoneName(timeZone);
  } catch {}
  throw createBadRequestError('timeZone: must be an IANA name such as Europe/Berlin');
}

function toLocalTime(timestamp: number, timeZone: string) {
  const [date, time = ''] = new Date(timestamp).toLocaleString('sv-SE', { timeZone }).split(' ');
  return { date, hour: Number.parseInt(time, 10) };
}

/**
 * Temporal skips a time that a daylight saving change removes, so a schedule before 04:00 also has a fallback trigger
 * one hour later. `getScheduledLocalTime` distinguishes the two.
 */
export function buildScheduleSpec({ frequency, time, timeZone, dayOfWeek, dayOfMonth }: Timing): ScheduleSpec {
  const [hour = 0, minute = 0] = time.split(':').map(Number);
  const calendar = {
    hour: timeZone !== 'UTC' && hour <= 3 ? [hour, hour + 1] : hour,
    minute,
    ...(frequency === 'weekly' && { dayOfWeek: DAYS_OF_WEEK[dayOfWeek] }),
    ...(frequency === 'monthly' && { dayOfMonth }),
  };
  return { calendars: [calendar], timezone: timeZone };
}

/**
 * Returns the scheduled local date and time of a trigger at `timestamp`, so that a repeated hour runs once. Returns
 * `undefined` for an unneeded fallback trigger.
 */
export function getScheduledLocalTime({ time, timeZone }: Timing, timestamp: number): string | undefined {
  const hour = Number.parseInt(time, 10);
  const now = toLocalTime(timestamp, timeZone);
  const isFallbackTrigger =
    now.hour === hour + 1 && [hour, hour + 1].includes(toLocalTime(timestamp - HOUR_MS, timeZone).hour);
  return isFallbackTrigger ? undefined : `${now.date} ${time} ${timeZone}`;
}
