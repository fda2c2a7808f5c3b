import type { Severity } from '../../../contracts/common.ts';
import type { TicketView, TrackerProvider, TrackerView } from '../../../contracts/rest/trackers.ts';
import type { TrackerAccess } from '../../../contracts/trackers.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';

export interface TrackerSecrets {
  token: string;
  hookSecret: string;
}

export class Tracker extends TenantModel {
  static override tableName = 'trackers';

  declare provider: TrackerProvider;
  declare name: string;
  declare baseUrl: string;
  declare project: string;
  declare email: string | null;
  declare issueType: string | null;
  declare caCertificate: string | null;
  declare sealed: string;
  declare minSeverity: Severity | null;
  declare error: string | null;
  /** The number of consecutive outages, which determines the backoff. */
  declare failures: number;
  /**
   * The id of the workflow that holds the sync lease. Other workflows skip the tracker until `busyUntil` and
   * `pausedUntil` have passed.
   */
  declare heldBy: string | null;
  declare busyUntil: string | null;
  declare pausedUntil: string | null;
  /** Changes in the tracker up to here have been seen. */
  declare polledAt: string;
  declare lastHookAt: string | null;

  decryptSecrets({ vault }: Core): TrackerSecrets {
    return vault.open(this.sealed, this.id);
  }

  getAccess(core: Core): TrackerAccess {
    const { provider, baseUrl, project, email, issueType, caCertificate } = this;
    return { provider, baseUrl, project, email, issueType, caCertificate, token: this.decryptSecrets(core).token };
  }

  async toView({ config }: Core, db: Db): Promise<TrackerView> {
    const { id, provider, name, baseUrl, project, email, issueType, minSeverity, lastHookAt, error, createdAt } = this;
    const tickets = Ticket.forWorkspace(db, this.workspaceId).where({ trackerId: id });
    const hookUrl = `${config.publicUrl}/webhooks/${provider}/${id}`;
    return {
      id,
      provider,
      name,
      baseUrl,
      project,
      email,
      issueType,
      minSeverity,
      hookUrl,
      lastHookAt,
      error,
      failedTickets: await tickets.whereNotNull('error').resultSize(),
      createdAt,
    };
  }
}

export class Ticket extends TenantModel {
  static override tableName = 'tickets';

  declare trackerId: string;
  declare issueId: string;
  declare externalId: string | null;
  declare key: string | null;
  declare url: string | null;
  /** The issue's serialized state at the last sync. `closed` is the ticket's state at that time. */
  declare standing: string;
  declare closed: boolean;
  /** True if a write to the ticket was started and not confirmed, so Assay may have caused its current state. */
  declare writing: boolean;
  declare sync: TicketView['sync'];
  /** Incremented by every sync request, so that one which arrives during a sync is not lost. */
  declare revision: number;
  declare error: string | null;
  declare attemptedAt: string | null;
  /** Set while a create request may have succeeded without Assay receiving the response. */
  declare createSentAt: string | null;

  toView({ provider }: Pick<Tracker, 'provider'>): TicketView {
    const { id, issueId, trackerId, key, url, closed, sync, error, createdAt } = this;
    return { id, issueId, trackerId, provider, key, url, closed, sync, error, createdAt };
  }
}
