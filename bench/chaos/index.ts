import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ACTIVE_STATUSES } from '../../core/scans/pentests/model.ts';
import { createSeededRandom } from '../random.ts';
import { waitUntil } from '../webhooks/fixture.ts';
import { auditWorkspace, findSecretLeaks, listRunFindings } from './audit.ts';
import { type ChaosTenant, FULL_SCAN, startChaosDeployment } from './deployment.ts';
import { type KillTarget, listSandboxContainers } from './kill-targets.ts';

const FULL = { runs: 20, kills: 100, pauseMs: 1000 };
const QUICK = { runs: 3, kills: 7, pauseMs: 500 };
/**
 * Runs barely progress between kills. Killing pauses after this many until a run ends, so that later kills also hit
 * report and webhook steps.
 */
const KILLS_BETWEEN_PAUSES = 28;
const SETTLE_TIMEOUT_MS = 900_000;

/** A launch is reused while its run is active, so repeated requests keep a workspace busy. */
async function requestPentest(baseUrl: string, { key, launched }: ChaosTenant) {
  const headers = { 'x-api-key': key, 'content-type': 'application/json' };
  const request = { method: 'POST', headers, body: JSON.stringify(FULL_SCAN), signal: AbortSignal.timeout(20_000) };
  const response = await fetch(`${baseUrl}/pentests`, request);
  const { scanId } = (await response.json()) as { scanId?: string };
  if (scanId) launched.add(scanId);
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: { quick: { type: 'boolean' }, seed: { type: 'string', default: '20270102' }, log: { type: 'string' } },
  });
  if (!/^[1-9]\d{0,8}$/.test(values.seed)) throw new Error('--seed takes a whole number from 1 to 999999999');
  const size = values.quick ? QUICK : FULL;
  const random = createSeededRandom(Number(values.seed));
  const logProgress = (text: string) =>
    console.error(`${(performance.now() / 1000).toFixed(0).padStart(4)} s  ${text}`);

  await using resources = new AsyncDisposableStack();
  const deployment = await startChaosDeployment(resources, random);
  const { baseUrl, docker, killTargets } = deployment;
  const { db } = deployment.core;
  resources.defer(() => {
    if (values.log) writeFileSync(values.log, killTargets.map(({ getLog }) => getLog?.()).join(''));
  });

  logProgress('One undisturbed run');
  const controlTenant = await deployment.createTenant();
  const expected = await listRunFindings(db, (await controlTenant.runPentest(FULL_SCAN, SETTLE_TIMEOUT_MS)).id);
  const tenants = await Promise.all(Array.from({ length: size.runs }, deployment.createTenant));
  await Promise.all(tenants.map((tenant) => requestPentest(baseUrl, tenant)));
  const findFirstIssue = () => db('issues').whereNot({ workspaceId: controlTenant.actor.workspace.id }).first('id');
  await waitUntil(findFirstIssue, 'the first finding', SETTLE_TIMEOUT_MS);
  const findRunEndedAfter = (time: Date) => db('pentests').where('completedAt', '>', time).first('id');
  const waitForRunEnd = (time: Date) =>
    waitUntil(() => findRunEndedAfter(time).catch(() => false), 'a run to end', SETTLE_TIMEOUT_MS);

  // Targets are chosen in rounds, so that each is killed equally often.
  const killed: Record<string, number> = {};
  let remainingTargets = killTargets;
  for (let kills = 0; kills < size.kills;) {
    if (!remainingTargets.length) remainingTargets = killTargets;
    await delay(random() * size.pauseMs);
    // The launch requests are in flight when the target is killed.
    const launching = Promise.allSettled(tenants.map((tenant) => requestPentest(baseUrl, tenant)));
    await delay(random() * 100);
    const target = remainingTargets[Math.floor(random() * remainingTargets.length)] as KillTarget;
    if (await target.kill()) {
      remainingTargets = remainingTargets.filter((other) => other !== target);
      killed[target.name] = (killed[target.name] ?? 0) + 1;
      logProgress(`Kill ${++kills}: ${target.name}`);
      if (kills % KILLS_BETWEEN_PAUSES === 0) await waitForRunEnd(new Date()).catch(console.error);
    }
    await launching;
  }

  const lastKillAt = performance.now();
  const lastKillDate = new Date();
  const allTenants = [controlTenant, ...tenants];
  const auditAll = async () => [
    ...(await Promise.all(allTenants.map((tenant) => auditWorkspace(db, tenant, expected)))).flat(),
    ...(await listSandboxContainers(docker)).map(({ State }) => `a sandbox is left, ${State}`),
  ];
  const findActiveRun = () => db('pentests').whereIn('status', ACTIVE_STATUSES).first('id');
  await waitUntil(async () => !(await findActiveRun().catch(() => true)), 'the runs to end', SETTLE_TIMEOUT_MS).catch(
    console.error,
  );
  logProgress('The runs have ended');
  const isSettled = async () =>
    !(await auditAll()).some((error) => /^(an event is lost|a sandbox is left)/.test(error));
  await waitUntil(isSettled, 'the last events and sandboxes', 120_000).catch(console.error);
  const secondsToSettle = Math.round((performance.now() - lastKillAt) / 1000);

  logProgress('Searching for markers');
  await Promise.all(deployment.processes.map(({ waitUntilReady }) => waitUntilReady()));
  const leaks = await findSecretLeaks(deployment, allTenants);
  const errors = [...(await auditAll()), ...leaks.errors, ...deployment.processes.flatMap(({ crashes }) => crashes)];
  if (!expected.some((finding) => /redirect/i.test(finding))) errors.push('the undisturbed run found no open redirect');
  for (const [name, group] of Map.groupBy(killTargets, (target) => target.name)) {
    if ((killed[name] ?? 0) < group.length) errors.push(`${name} was killed fewer than ${group.length} times`);
  }
  const runs = (await db('pentests').pluck('id')).length - 1;
  const endedAmidKills = (await db('pentests').where('completedAt', '<', lastKillDate).pluck('id')).length - 1;
  const events = tenants.reduce((sum, { inbox }) => sum + inbox.received.length, 0);
  const seconds = Math.round(performance.now() / 1000);
  const result = {
    killed,
    runs,
    endedAmidKills,
    findings: expected,
    events,
    ...leaks.searched,
    secondsToSettle,
    seconds,
    errors,
  };
  console.log(JSON.stringify(result, null, 2));
  if (errors.length) process.exitCode = 1;
}
