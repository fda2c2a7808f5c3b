// How a lower layer of core/ triggers work in a higher one without importing it. create-core.ts lists the subscribers.
import type { Severity } from '../../contracts/common.ts';
import type { CoverageGap } from '../../contracts/coverage.ts';
import type { EventRetest, TrackedField } from '../../contracts/events.ts';
import type { IssueStatus } from '../../contracts/rest/issues.ts';
import type { RunStatus } from '../../contracts/rest/pentests.ts';
import type { Actor, Core } from './core.ts';
import type { Transaction } from './db/connect.ts';

export interface AppSnapshot {
  id: string;
  workspaceId: string;
  repositoryId: string | null;
}

export interface IssueSnapshot {
  id: string;
  status: IssueStatus;
  severity: Severity;
  /** The run that found it first; `null` for a manual finding. */
  pentestId: string | null;
}

export interface IssueEditSnapshot {
  /** The row before the edit. */
  issue: IssueSnapshot;
  /** Only the columns whose value changed. */
  patch: {
    status?: IssueStatus;
    severity?: Severity;
    closedDisposition?: string | null;
    duplicateOf?: string | null;
  };
}

export interface PentestSnapshot {
  id: string;
  workspaceId: string;
  number: number;
  status: RunStatus;
  scheduleId: string | null;
  startedAt: string | null;
  errorMessage: string | null;
  notTested: CoverageGap[];
}

/** Each event's name, and the arguments that its subscribers receive after `core` and `trx`. */
interface DomainEvents {
  /** The app's `repositoryId` or `sourcePaths` changed. */
  appSourceChanged: [app: AppSnapshot];
  /** Published before an app or endpoint is deleted. */
  inventoryItemDeleting: [actor: Actor, item: { applicationId: string } | { endpointId: string }];
  /** The endpoint now belongs to the app `applicationId`. */
  endpointMoved: [actor: Actor, endpoint: { id: string; applicationId: string }];
  /** Published before a user's membership is deleted. */
  memberRemoving: [actor: Actor, userId: string];
  issuesCreated: [workspaceId: string, issues: IssueSnapshot[]];
  issueFieldsChanged: [workspaceId: string, changes: { issueId: string; changed: TrackedField[] }[]];
  issueStatusesChanged: [workspaceId: string, changes: { issueId: string; previousStatus: IssueStatus }[]];
  /** Published for every write, after the two events above. */
  issuesEdited: [
    workspaceId: string,
    edits: IssueEditSnapshot[],
    updatedIssuesById: Map<string, IssueSnapshot>,
    cause?: { pentestId?: string; retestId?: string },
  ];
  retestsCompleted: [workspaceId: string, results: { issueId: string; retest: EventRetest }[]];
  /** The pentest completed, failed or was cancelled. */
  pentestEnded: [pentest: PentestSnapshot];
}

export type Subscribers = {
  [Name in keyof DomainEvents]: ((core: Core, trx: Transaction, ...args: DomainEvents[Name]) => Promise<unknown>)[];
};

/** Calls the event's subscribers in order inside `trx`, so their writes commit or roll back with the publisher's. */
export async function publishEvent<Name extends keyof DomainEvents>(
  core: Core,
  trx: Transaction,
  name: Name,
  ...args: DomainEvents[Name]
): Promise<void> {
  for (const subscriber of core.subscribers[name]) await subscriber(core, trx, ...args);
}
