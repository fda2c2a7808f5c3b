import type { Db } from '../../core/platform/db/connect.ts';
import { ACTIVE_STATUSES } from '../../core/scans/pentests/model.ts';
import { downloadReports, dumpDatabase, dumpWorkflowHistories, flattenToBytes } from './artifacts.ts';
import type { ChaosDeployment, ChaosTenant } from './deployment.ts';
import { searchForSecrets } from './markers.ts';

export const INITIAL_CREDITS = 1000;

export async function listRunFindings(db: Db, pentestId: string): Promise<string[]> {
  const issues = await db('issues')
    .whereIn('id', db('sightings').where({ pentestId }).select('issueId'))
    .select('name', 'severity', 'status', 'method', 'path', 'location', 'startLineNumber');
  return issues.map((issue) => Object.values(issue).join(' ').trim()).sort();
}

/** Lists the differences between a workspace and an undisturbed one. Empty if there are none. */
export async function auditWorkspace(
  db: Db,
  { actor, inbox, launched }: ChaosTenant,
  expected: string[],
): Promise<string[]> {
  const workspaceId = actor.workspace.id;
  const errors: string[] = [];
  const pentests = await db('pentests').where({ workspaceId }).select('id', 'status', 'errorMessage', 'coverage');
  if (!pentests.length || launched.difference(new Set(pentests.map(({ id }) => id))).size)
    errors.push('a launch is lost');
  for (const { id, status, errorMessage, coverage } of pentests) {
    const gap = coverage?.notTested.find(({ incomplete }: { incomplete: boolean }) => incomplete);
    const findings = await listRunFindings(db, id);
    if (!coverage?.complete) errors.push(`run ${id} is ${status} and not complete: ${errorMessage ?? gap?.reason}`);
    else if (String(findings) !== String(expected)) errors.push(`run ${id} has other findings: ${findings}`);
  }
  const issueIds: string[] = await db('issues').where({ workspaceId }).pluck('id');
  if (issueIds.length > expected.length) errors.push('an issue is duplicated');
  const { credits } = await db('workspaces').where({ id: workspaceId }).first('credits');
  if (INITIAL_CREDITS - credits !== pentests.length)
    errors.push(`${INITIAL_CREDITS - credits} charges for ${pentests.length} runs`);

  for (const id of [...issueIds, ...pentests.map((pentest) => pentest.id)]) {
    const relatedEvents = inbox.received.filter(
      ({ event: { data } }) => ('issue' in data ? data.issue.id : data.pentest.id) === id,
    );
    const deliveries = new Set(relatedEvents.map(({ event }) => event.id)).size;
    if (deliveries !== 1) errors.push(deliveries ? 'an event has two ids' : 'an event is lost');
  }
  return errors;
}

/** Searches every artifact for the marker credentials. The controls are the apps' URLs, the run ids and the decoy. */
export async function findSecretLeaks(deployment: ChaosDeployment, tenants: ChaosTenant[]) {
  const { core, killTargets } = deployment;
  const keys = new Map(tenants.map(({ actor, key }) => [actor.workspace.id, key]));
  const endedRuns = await core.db('pentests').whereNotIn('status', ACTIVE_STATUSES).select('id', 'workspaceId');
  const runs = endedRuns.map(({ id, workspaceId }) => ({ id, key: keys.get(workspaceId) ?? '' }));
  const artifacts = {
    'the database': await dumpDatabase(core),
    'the workflow histories': await dumpWorkflowHistories(core),
    ...(await downloadReports(deployment.baseUrl, runs)),
    'the logs': flattenToBytes(killTargets.map(({ getLog }) => getLog?.())),
    "the containers' metadata": deployment.containers.getMetadata(),
    'the webhooks': flattenToBytes(
      tenants.flatMap(({ inbox }) => inbox.received.map(({ headers, body }) => [headers, body])),
    ),
    "the model's prompts": flattenToBytes(deployment.getPrompts()),
  };
  const controls = [...tenants.map(({ origin }) => origin), ...runs.map(({ id }) => id)];
  const responseArtifacts = {
    'the stored responses': artifacts['the database'],
    'the responses that the model saw': artifacts["the model's prompts"],
  };
  const errors = [
    ...searchForSecrets(artifacts, deployment.markers, controls),
    ...searchForSecrets(responseArtifacts, [], [deployment.decoy]),
  ];
  const bytes = Object.values(artifacts).reduce((sum, { length }) => sum + length, 0);
  return { errors, searched: { markers: deployment.markers.length, megabytes: Math.round(bytes / 1e6) } };
}
