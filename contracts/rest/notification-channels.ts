import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { EventName } from '../events.ts';
import { createLimitSchema, DisplayName, defineRoutes, LongText } from './route.ts';
import { EventList, ReceiverUrl } from './webhooks.ts';

export const ChannelType = z.enum(['slack', 'teams', 'smtp']);
export type ChannelType = z.infer<typeof ChannelType>;

export const SmtpSecurity = z
  .enum(['starttls', 'tls', 'none'])
  .describe('`starttls` requires the upgrade; `tls` is implicit TLS; `none` allows no password');
export type SmtpSecurity = z.infer<typeof SmtpSecurity>;

export const CHANNEL_TYPE_NAMES: Record<ChannelType, string> = { slack: 'Slack', teams: 'Teams', smtp: 'Email' };
export const DEFAULT_CHANNEL_EVENTS: EventName[] = ['issue.created', 'pentest.completed'];
export const DEFAULT_SMTP_PORTS: Record<SmtpSecurity, number> = { starttls: 587, tls: 465, none: 25 };

const EmailAddress = z.string().trim().max(254).pipe(z.email('must be an email address, such as security@example.com'));

const commonFields = {
  name: DisplayName,
  events: EventList,
  minSeverity: Severity.nullable().describe('Issues below it are omitted. With null, clean runs are reported too'),
  enabled: z.boolean(),
};

const smtpFields = {
  host: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.union([z.hostname(), z.ipv6()], 'must be a hostname or an IP address, with no scheme or port')),
  port: z.int().min(1).max(65_535),
  security: SmtpSecurity,
  username: z.string().trim().min(1).max(500).nullable(),
  password: z.string().min(1).max(2000).nullable().describe('Write-only'),
  from: EmailAddress,
  to: z.array(EmailAddress).min(1, 'must contain at least one recipient').max(50),
  caCertificate: LongText.min(1).nullable().describe('PEM, for a private certificate authority'),
};

const WebhookUrl = ReceiverUrl.describe("Write-only: Slack's incoming webhook, or the webhook of a Teams workflow");
const optionalCommonFields = z.object(commonFields).partial().shape;

export const NewNotificationChannel = z.discriminatedUnion(
  'type',
  [
    z.strictObject({ type: z.enum(['slack', 'teams']), url: WebhookUrl, ...optionalCommonFields }),
    z
      .strictObject({ type: z.literal('smtp'), ...smtpFields, ...optionalCommonFields })
      .partial({ port: true, security: true, username: true, password: true, caCertificate: true }),
  ],
  `must be one of ${ChannelType.options.join(', ')}`,
);
export type NewNotificationChannel = z.infer<typeof NewNotificationChannel>;

export const NotificationChannelPatch = z
  .strictObject({ ...commonFields, url: WebhookUrl, ...smtpFields })
  .partial()
  .refine((patch) => Object.keys(patch).length > 0, 'Provide at least one field to change');
export type NotificationChannelPatch = z.infer<typeof NotificationChannelPatch>;

export const SmtpSettings = z.object({
  port: z.int(),
  security: SmtpSecurity,
  username: z.string().nullable(),
  from: z.string(),
  to: z.array(z.string()),
  caCertificate: z.string().nullable(),
});
export type SmtpSettings = z.infer<typeof SmtpSettings>;

export const NotificationChannelView = z.object({
  id: Uuid,
  type: ChannelType,
  name: z.string(),
  events: z.array(EventName),
  minSeverity: Severity.nullable(),
  enabled: z.boolean(),
  host: z.string().describe("The SMTP server, or the host of the webhook's URL"),
  ...SmtpSettings.partial().shape,
  lastAttemptAt: Timestamp.nullable(),
  lastError: z.string().nullable().describe('Null if the last attempt succeeded'),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type NotificationChannelView = z.infer<typeof NotificationChannelView>;

export const ChannelDeliveryView = z.object({
  id: Uuid,
  event: z.enum([...EventName.options, 'test']),
  title: z.string(),
  status: z.enum(['pending', 'success', 'dead-lettered']),
  attempts: z.int(),
  error: z.string().nullable(),
  createdAt: Timestamp,
  deliveredAt: Timestamp.nullable(),
});
export type ChannelDeliveryView = z.infer<typeof ChannelDeliveryView>;

const singleChannelRoute = { path: '/notification-channels/:channelId', params: z.object({ channelId: Uuid }) };

export const notificationChannelRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/notification-channels',
    summary: 'List Slack, Teams and email channels',
    scope: 'read',
    response: z.object({ channels: z.array(NotificationChannelView) }),
  },
  create: {
    method: 'post',
    path: '/notification-channels',
    summary: 'Add a Slack, Teams or email channel',
    scope: 'write',
    body: NewNotificationChannel,
    status: 201,
    response: NotificationChannelView,
  },
  get: {
    ...singleChannelRoute,
    method: 'get',
    summary: 'Get a notification channel',
    scope: 'read',
    response: NotificationChannelView,
  },
  update: {
    ...singleChannelRoute,
    method: 'patch',
    summary: 'Update, disable or enable a notification channel',
    scope: 'write',
    body: NotificationChannelPatch,
    response: NotificationChannelView,
  },
  remove: {
    ...singleChannelRoute,
    method: 'delete',
    summary: 'Delete a notification channel and its delivery log',
    scope: 'write',
    response: z.object({ success: z.boolean(), channelId: Uuid }),
  },
  test: {
    ...singleChannelRoute,
    method: 'post',
    path: '/notification-channels/:channelId/test',
    summary: 'Queue a test message, which is attempted once',
    scope: 'write',
    status: 202,
    response: z.object({ deliveryId: Uuid }),
  },
  deliveries: {
    ...singleChannelRoute,
    method: 'get',
    path: '/notification-channels/:channelId/deliveries',
    summary: "List a notification channel's messages, newest first",
    scope: 'read',
    query: z.object({ limit: createLimitSchema(50, 200) }),
    response: z.object({ deliveries: z.array(ChannelDeliveryView) }),
  },
});
