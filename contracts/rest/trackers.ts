import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { IssueParams } from './issues.ts';
import { DisplayName, defineRoutes, LongText } from './route.ts';

/** Also the `closedMethod` of an issue that was closed through its ticket. */
export const TrackerProvider = z.enum(['jira', 'linear', 'github', 'gitea']);
export type TrackerProvider = z.infer<typeof TrackerProvider>;

const Token = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]{1,2000}$/, 'must be the token alone, with no spaces');

const BaseUrl = z
  .string()
  .trim()
  .max(500)
  .pipe(z.url({ protocol: /^https$/, error: 'must be an https URL' }))
  .refine((url) => !/[@?#]/.test(url), 'must not contain credentials, query or fragment')
  .transform((url) => new URL(url).href.replace(/\/+$/, ''))
  .pipe(z.string());

const ProjectKey = z
  .string()
  .trim()
  .toUpperCase()
  .regex(/^[A-Z0-9_]{1,50}$/, 'must be a key such as SEC');

const RepositoryName = z
  .string()
  .trim()
  .regex(/^[\w-][\w.-]{0,99}\/(?!\.+$)[\w.-]{1,100}$/, 'must be OWNER/REPOSITORY');

const commonSettings = {
  name: DisplayName.optional(),
  token: Token,
  minSeverity: Severity.nullable().optional().describe('New issues at or above it get a ticket; null for none'),
  hookSecret: Token.pipe(z.string().min(16))
    .optional()
    .describe('Generated if omitted. Linear generates its own secret: set it here'),
  caCertificate: LongText.nullable().optional().describe('PEM, for a private certificate authority'),
};

const JiraSettings = { email: z.string().trim().pipe(z.email()), issueType: DisplayName };

export const NewTracker = z.discriminatedUnion(
  'provider',
  [
    z.strictObject({
      ...commonSettings,
      ...JiraSettings,
      provider: z.literal('jira'),
      baseUrl: BaseUrl.describe('https://SITE.atlassian.net'),
      project: ProjectKey.describe("The project's key"),
      issueType: DisplayName.default('Task'),
    }),
    z.strictObject({
      ...commonSettings,
      provider: z.literal('linear'),
      baseUrl: BaseUrl.default('https://api.linear.app'),
      project: ProjectKey.describe("The team's key"),
    }),
    z.strictObject({
      ...commonSettings,
      provider: z.literal('github'),
      baseUrl: BaseUrl.default('https://api.github.com').describe('For GitHub Enterprise Server, https://HOST/api/v3'),
      project: RepositoryName,
    }),
    z.strictObject({
      ...commonSettings,
      provider: z.literal('gitea'),
      baseUrl: BaseUrl.transform((url) => url.replace(/\/api\/v1$/, ''))
        .pipe(z.string())
        .describe('The URL of the Gitea or Forgejo server'),
      project: RepositoryName,
    }),
  ],
  `must be one of ${TrackerProvider.options.join(', ')}`,
);
export type NewTracker = z.infer<typeof NewTracker>;

/** `baseUrl` and `project` are immutable, so that a stored token cannot be sent to another host. */
export const TrackerPatch = z.strictObject({ ...commonSettings, ...JiraSettings }).partial();
export type TrackerPatch = z.infer<typeof TrackerPatch>;

export const TrackerView = z.object({
  id: Uuid,
  provider: TrackerProvider,
  name: z.string(),
  baseUrl: z.string(),
  project: z.string(),
  email: z.string().nullable(),
  issueType: z.string().nullable(),
  minSeverity: Severity.nullable(),
  hookUrl: z.string().describe("The URL to configure for the tracker's webhook"),
  lastHookAt: Timestamp.nullable(),
  error: z.string().nullable().describe('The error of the latest sync; cleared by a successful one'),
  failedTickets: z.int().describe('The number of tickets whose latest sync failed'),
  createdAt: Timestamp,
});
export type TrackerView = z.infer<typeof TrackerView>;

export const TicketView = z.object({
  id: Uuid,
  issueId: Uuid,
  trackerId: Uuid,
  provider: TrackerProvider,
  key: z.string().nullable().describe('Such as SEC-12 or #12; null until the ticket has been created'),
  url: z.string().nullable(),
  closed: z.boolean().describe('Whether the ticket was closed at the latest sync'),
  sync: z.enum(['pending', 'synced', 'failed']),
  error: z.string().nullable(),
  createdAt: Timestamp,
});
export type TicketView = z.infer<typeof TicketView>;

const singleTrackerRoute = { path: '/trackers/:trackerId', params: z.object({ trackerId: Uuid }) };
const TicketParams = z.object({ ticketId: Uuid });

export const trackerRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/trackers',
    summary: 'List issue trackers',
    scope: 'read',
    response: z.object({ trackers: z.array(TrackerView) }),
  },
  create: {
    method: 'post',
    path: '/trackers',
    summary:
      'Connect a tracker, after validating the token against the project; the webhook secret is returned only once',
    scope: 'write',
    body: NewTracker,
    status: 201,
    response: TrackerView.extend({ hookSecret: z.string() }),
  },
  get: { ...singleTrackerRoute, method: 'get', summary: 'Get a tracker', scope: 'read', response: TrackerView },
  update: {
    ...singleTrackerRoute,
    method: 'patch',
    summary: "Update a tracker's rule or secrets, and retry its failed tickets",
    scope: 'write',
    body: TrackerPatch,
    response: TrackerView,
  },
  remove: {
    ...singleTrackerRoute,
    method: 'delete',
    summary: 'Disconnect a tracker; its tickets are not deleted',
    scope: 'write',
    response: z.object({ success: z.boolean(), trackerId: Uuid }),
  },
  listTickets: {
    method: 'get',
    path: '/issues/:issueId/tickets',
    summary: "List an issue's tickets",
    scope: 'read',
    params: IssueParams,
    response: z.object({ tickets: z.array(TicketView) }),
  },
  addTicket: {
    method: 'post',
    path: '/issues/:issueId/tickets',
    summary: 'Queue a new ticket for an issue or, with `key`, link an existing one',
    scope: 'write',
    params: IssueParams,
    body: z.strictObject({ trackerId: Uuid, key: z.string().trim().min(1).max(500).optional() }),
    status: 201,
    response: TicketView,
  },
  syncTicket: {
    method: 'post',
    path: '/tickets/:ticketId/sync',
    summary: 'Sync a ticket now',
    scope: 'write',
    params: TicketParams,
    status: 202,
    response: TicketView,
  },
  unlinkTicket: {
    method: 'delete',
    path: '/tickets/:ticketId',
    summary: 'Unlink a ticket; it is not deleted from the tracker',
    scope: 'write',
    params: TicketParams,
    response: z.object({ success: z.boolean(), ticketId: Uuid }),
  },
});
