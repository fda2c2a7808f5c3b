// The issue tracker interface that core/delivery/trackers/ uses and integrations/trackers/ implements.
import type { Severity } from './common.ts';
import type { TrackerProvider } from './rest/trackers.ts';

/** What core/ and the console need to know about a tracker. Its protocol is in its adapter in integrations/trackers/. */
interface TrackerDescriptor {
  displayName: string;
  projectField: { label: string; placeholder: string };
  /** The form field for `baseUrl`. Absent if the tracker cannot be self-hosted and has one API URL. */
  baseUrlField?: { label: string; placeholder?: string; description?: string; required?: boolean };
  /** Whether it takes the `email` and `issueType` settings. */
  hasAccountSettings: boolean;
  /** Whether the tracker, instead of Assay, generates the webhook secret. */
  generatesWebhookSecret: boolean;
}

export const TRACKERS: Record<TrackerProvider, TrackerDescriptor> = {
  jira: {
    displayName: 'Jira',
    projectField: { label: 'Project key', placeholder: 'SEC' },
    baseUrlField: { label: 'Site', placeholder: 'https://acme.atlassian.net', required: true },
    hasAccountSettings: true,
    generatesWebhookSecret: false,
  },
  linear: {
    displayName: 'Linear',
    projectField: { label: 'Team key', placeholder: 'SEC' },
    hasAccountSettings: false,
    generatesWebhookSecret: true,
  },
  github: {
    displayName: 'GitHub',
    projectField: { label: 'Repository', placeholder: 'acme/shop' },
    baseUrlField: { label: 'API URL', description: 'Only for GitHub Enterprise Server: https://HOST/api/v3' },
    hasAccountSettings: false,
    generatesWebhookSecret: false,
  },
  gitea: {
    displayName: 'Gitea',
    projectField: { label: 'Repository', placeholder: 'acme/shop' },
    baseUrlField: {
      label: 'Server URL',
      placeholder: 'https://git.example.com',
      description: 'Of Gitea or Forgejo',
      required: true,
    },
    hasAccountSettings: false,
    generatesWebhookSecret: false,
  },
};

export interface TrackerAccess {
  provider: TrackerProvider;
  baseUrl: string;
  project: string;
  token: string;
  email?: string | null;
  issueType?: string | null;
  caCertificate?: string | null;
}

/** `dismissed` is closed without a fix: not planned, cancelled, a duplicate. */
export type TicketOutcome = 'open' | 'fixed' | 'dismissed';

export interface RemoteTicket {
  /** The id that the tracker's API and webhooks use. */
  id: string;
  /** The human-readable key, such as `SEC-12`. */
  key: string;
  url: string;
  outcome: TicketOutcome;
  /** The tracker's own name for the ticket's status. */
  state: string;
}

/** Each tracker escapes these blocks so that `text` is displayed literally. */
export type TicketBlock =
  { kind: 'heading' | 'text' | 'code'; text: string } | { kind: 'link'; text: string; url: string };

export interface NewTicket {
  /** Assay's id, which the ticket carries so that it can be found again if the response is lost. */
  ref: string;
  title: string;
  severity: Severity;
  blocks: TicketBlock[];
}

export interface TrackerClient {
  /** How long a ticket whose create request had an unknown result may take to appear in `findCreated`. */
  settleSeconds: number;
  /** Throws unless tickets can safely be made in the project. */
  check(): Promise<unknown>;
  create(ticket: NewTicket): Promise<RemoteTicket>;
  findCreated(ref: string, since: Date): Promise<RemoteTicket | undefined>;
  /** Finds a ticket by user input: `key` is a ticket key or a URL. */
  lookUp(key: string): Promise<RemoteTicket>;
  read(id: string): Promise<RemoteTicket>;
  move(ticket: RemoteTicket, outcome: TicketOutcome): Promise<void>;
  comment(id: string, blocks: TicketBlock[]): Promise<void>;
  /** The ids of the project's tickets that changed, or `all` when they are too many to list. */
  changedSince(since: Date): Promise<string[] | 'all'>;
}

/** Thrown when a tracker request fails. Its message is safe to show to users. */
export class TrackerFailure extends Error {
  override readonly name = 'TrackerFailure';
  /**
   * `refused`: a retry will not succeed. `busy`: the request had no effect. `unknown`: the request may have been
   * executed.
   */
  readonly kind: 'refused' | 'busy' | 'unknown';
  readonly retryAfterSeconds: number;

  constructor(kind: TrackerFailure['kind'], message: string, retryAfterSeconds = 0) {
    super(message);
    this.kind = kind;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}
