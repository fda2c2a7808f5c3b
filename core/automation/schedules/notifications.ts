import { createNotification } from '../../delivery/notifications/notifications.ts';
import { getWorkspace } from '../../identity/workspaces/workspaces.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import type { PentestSnapshot } from '../../platform/domain-events.ts';
import { buildConsoleUrl, formatPentestLabel } from '../../platform/links.ts';
import type { Schedule } from './model.ts';

export async function notifyMissedRun(
  core: Core,
  db: Db,
  { workspaceId, name }: Schedule,
  reason: string,
): Promise<void> {
  await createNotification(db, workspaceId, {
    kind: 'schedule.missed',
    title: `The schedule "${name}" missed a run`,
    body: reason,
    link: buildConsoleUrl(core, await getWorkspace(db, workspaceId), 'schedules'),
  });
}

/** Scheduled runs are unattended, so the workspace is notified when one fails or cannot test one of its apps. */
export async function notifyIfScheduledRunFailed(core: Core, db: Db, pentest: PentestSnapshot): Promise<void> {
  if (!pentest.scheduleId || pentest.status === 'cancelled') return;
  const { id, workspaceId, number, errorMessage, notTested } = pentest;
  const failed = await db('pentestApps')
    .where({ pentestId: id })
    .whereNotNull('error')
    .first('name as item', 'error as reason');
  const app = failed ?? notTested.find((gap) => gap.incomplete);
  const body = errorMessage ?? (app && `${app.item}: ${app.reason}`);
  if (!body) return;
  await createNotification(db, workspaceId, {
    kind: 'schedule.failed',
    title: `The scheduled pentest ${formatPentestLabel(number)} failed${errorMessage ? '' : ' for an app'}`,
    body,
    link: buildConsoleUrl(core, await getWorkspace(db, workspaceId), `pentests/${id}`),
  });
}
