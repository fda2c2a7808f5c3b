import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { ScanLevel } from './pentests.ts';
import { DisplayName, defineRoutes } from './route.ts';

export const Frequency = z.enum(['daily', 'weekly', 'monthly']);

export const NewSchedule = z.strictObject({
  name: DisplayName.optional(),
  frequency: Frequency,
  time: z
    .string()
    .trim()
    .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time of day such as 02:30')
    .meta({ description: 'Defaults to 02:00', examples: ['02:30'] })
    .optional(),
  timeZone: z
    .string()
    .trim()
    .max(100)
    .meta({ description: 'An IANA time zone name; defaults to UTC', examples: ['Europe/Berlin'] })
    .optional(),
  /** For a weekly schedule: 0 is Sunday. Defaults to Monday. */
  dayOfWeek: z.int().min(0).max(6).optional(),
  /** For a monthly schedule. Defaults to 1. */
  dayOfMonth: z.int().min(1).max(28, 'must be at most 28, so that no month is skipped').optional(),
  /** Defaults to every eligible app. */
  applicationId: Uuid.nullable().optional(),
  scanLevel: ScanLevel.optional(),
  enabled: z.boolean().optional(),
});
export type NewSchedule = z.infer<typeof NewSchedule>;

export const ScheduleView = z.object({
  id: Uuid,
  name: z.string(),
  frequency: Frequency,
  time: z.string(),
  timeZone: z.string(),
  dayOfWeek: z.int().nullable(),
  dayOfMonth: z.int().nullable(),
  applicationId: Uuid.nullable(),
  scanLevel: ScanLevel,
  enabled: z.boolean(),
  nextRunAt: Timestamp.nullable(),
  lastRunAt: Timestamp.nullable(),
  lastPentestId: Uuid.nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type ScheduleView = z.infer<typeof ScheduleView>;

const singleScheduleRoute = { path: '/schedules/:scheduleId', params: z.object({ scheduleId: Uuid }) };

export const scheduleRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/schedules',
    summary: 'List schedules',
    scope: 'read',
    response: z.object({ schedules: z.array(ScheduleView) }),
  },
  create: {
    method: 'post',
    path: '/schedules',
    summary: 'Run a pentest daily, weekly or monthly',
    scope: 'write',
    body: NewSchedule,
    status: 201,
    response: ScheduleView,
  },
  get: { ...singleScheduleRoute, method: 'get', summary: 'Get a schedule', scope: 'read', response: ScheduleView },
  update: {
    ...singleScheduleRoute,
    method: 'patch',
    summary: 'Update a schedule',
    scope: 'write',
    body: NewSchedule.partial(),
    response: ScheduleView,
  },
  remove: {
    ...singleScheduleRoute,
    method: 'delete',
    summary: 'Delete a schedule; its runs are kept',
    scope: 'write',
    response: z.object({ success: z.boolean(), scheduleId: Uuid }),
  },
});
