import { extname, join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { createDnsResolver } from '../net/dns.ts';
import { notifyIfScheduledRunFailed } from './automation/schedules/notifications.ts';
import { deleteAppSchedules } from './automation/schedules/schedules.ts';
import {
  announceIssueEdits,
  announceManualIssues,
  announcePentest,
  announceRetests,
} from './delivery/channels/subscribers.ts';
import {
  emitIssueCreated,
  emitIssueUpdated,
  emitPentestCompleted,
  emitRetestCompleted,
  emitStatusChanged,
} from './delivery/events/events.ts';
import { applySeverityRules, enqueueTicketUpdates } from './delivery/trackers/queue.ts';
import { moveIssuesWithEndpoint, unassignIssues, unlinkIssues } from './issues/change.ts';
import { enqueueSourceMapping } from './issues/source-mapping/mapping.ts';
import type { Config } from './platform/config.ts';
import type { Core } from './platform/core.ts';
import { connectDatabase } from './platform/db/connect.ts';
import type { Subscribers } from './platform/domain-events.ts';
import { createObserver } from './platform/observer.ts';
import { createOutbox } from './platform/outbox.ts';
import { createThreadPool } from './platform/threads.ts';
import { createVault } from './platform/vault.ts';

export const THREAD_JOBS_FILE = join(import.meta.dirname, `jobs${extname(import.meta.filename)}`);

const SUBSCRIBERS: Subscribers = {
  appSourceChanged: [enqueueSourceMapping],
  inventoryItemDeleting: [deleteAppSchedules, unlinkIssues],
  endpointMoved: [moveIssuesWithEndpoint],
  memberRemoving: [unassignIssues],
  issuesCreated: [
    (core, trx, workspaceId, issues) =>
      emitIssueCreated(
        core,
        trx,
        workspaceId,
        issues.map(({ id }) => ({ issueId: id })),
      ),
    applySeverityRules,
    announceManualIssues,
  ],
  issueFieldsChanged: [emitIssueUpdated],
  issueStatusesChanged: [emitStatusChanged],
  issuesEdited: [enqueueTicketUpdates, announceIssueEdits],
  retestsCompleted: [emitRetestCompleted, announceRetests],
  pentestEnded: [
    notifyIfScheduledRunFailed,
    announcePentest,
    async (core, trx, { id, workspaceId, startedAt }) => {
      if (startedAt) await emitPentestCompleted(core, trx, workspaceId, id);
    },
  ],
};

export function createCore(config: Config): Core {
  const observer = createObserver();
  const log = pino({ level: config.logLevel, base: null, mixin: observer.getIds }, process.stderr);
  const db = connectDatabase(config.databaseUrl, log);
  const connection = Connection.lazy({
    address: config.temporalAddress,
    ...config.temporalAccess,
    channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
  });
  const temporal = new Client({ connection, namespace: config.temporalNamespace });
  const outbox = createOutbox({ db, temporal, taskQueue: config.taskQueue, log });
  const threads = createThreadPool(THREAD_JOBS_FILE);
  return {
    config,
    log,
    observer,
    db,
    temporal,
    outbox,
    threads,
    subscribers: SUBSCRIBERS,
    vault: createVault(config.masterKey),
    resolver: createDnsResolver(config.dnsServers),
    async close() {
      await outbox.drain();
      await Promise.all([connection.close(), db.destroy(), threads.close()]);
    },
  };
}
