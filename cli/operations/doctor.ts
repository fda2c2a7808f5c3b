import { existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { getSandboxQueueName } from '../../contracts/workflows.ts';
import { createCore } from '../../core/create-core.ts';
import { connectClient } from '../../core/operations/database-lock.ts';
import { readStoredKeyFingerprint, WrongMasterKeyError } from '../../core/operations/master-key.ts';
import type { Settings } from '../../core/platform/config.ts';
import type { Core } from '../../core/platform/core.ts';
import { listMigrationNames } from '../../core/platform/db/migrate.ts';
import { computeKeyFingerprint } from '../../core/platform/vault.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { findProgram } from '../../lib/portable/processes.js';
import { openStack } from '../service.ts';
import { diagnoseSandbox } from './sandbox-diagnosis.ts';

export interface Diagnosis {
  name: string;
  /** A warning limits Assay's features, and a failure prevents it from running. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
}
type CheckResult = Omit<Diagnosis, 'name'>;

const createOkResult = (detail: string): CheckResult => ({ status: 'ok', detail });
const createWarningResult = (detail: string): CheckResult => ({ status: 'warning', detail });
const createFailedResult = (error: unknown): CheckResult => ({ status: 'failed', detail: getErrorMessage(error) });

const runCheck = async (name: string, getResult: () => Promise<CheckResult>): Promise<Diagnosis> => ({
  name,
  ...(await getResult().catch(createFailedResult)),
});

const TIMEOUT_MS = 10_000;
const GIB = 2 ** 30;

async function checkDatabase({ config }: Core): Promise<CheckResult> {
  const client = await connectClient(config.databaseUrl);
  try {
    const versionQuery = `select current_setting('server_version') as version, to_regclass('knex_migrations') as migrated`;
    const [{ version, migrated }] = (await client.query(versionQuery)).rows;
    const { rows } = migrated ? await client.query('select name from knex_migrations') : { rows: [] };
    const knownNames = await listMigrationNames();
    const unknownMigration = rows.find(({ name }) => !knownNames.includes(name));
    if (unknownMigration)
      return createFailedResult(
        `A later release has migrated this database (${unknownMigration.name}). Upgrade Assay.`,
      );

    const fingerprint = await readStoredKeyFingerprint(client);
    if (fingerprint && fingerprint !== computeKeyFingerprint(config.masterKey)) throw new WrongMasterKeyError();
    const pendingCount = knownNames.length - rows.length;
    if (pendingCount)
      return createWarningResult(
        `${version}; the next start, or \`assay migrate\`, applies ${pendingCount} migrations`,
      );
    return createOkResult(`${version}, migrated, master key ${computeKeyFingerprint(config.masterKey)}`);
  } finally {
    await client.end();
  }
}

async function checkTemporal({ temporal: connection, config }: Core): Promise<CheckResult> {
  const { temporalNamespace: namespace, temporalAddress: address } = config;
  const ACTIVITY_QUEUE = 2;
  const queue = {
    namespace,
    taskQueue: { name: getSandboxQueueName(config.taskQueue) },
    taskQueueType: ACTIVITY_QUEUE,
  };
  try {
    const { pollers } = await connection.withDeadline(Date.now() + TIMEOUT_MS, () =>
      connection.workflowService.describeTaskQueue(queue),
    );
    const location = `${address}, namespace ${namespace}`;
    if (pollers.length) return createOkResult(`${location}; workers in the last five minutes: ${pollers.length}`);
    return createWarningResult(
      `${location}; no worker is polling, so runs wait. Start \`assay serve\` or \`assay worker\`.`,
    );
  } catch (error) {
    return createFailedResult(`Cannot use namespace ${namespace} at ${address}: ${getErrorMessage(error)}`);
  }
}

async function checkServers(settings: Settings): Promise<Diagnosis[]> {
  await using resources = new AsyncDisposableStack();
  try {
    const { ports, close, ...stack } = await openStack(settings);
    resources.defer(close);
    const core = createCore({ ...settings, ...stack, publicUrl: '', ownPorts: ports });
    resources.defer(core.close);
    return await Promise.all([
      runCheck('PostgreSQL', () => checkDatabase(core)),
      runCheck('Temporal', () => checkTemporal(core)),
    ]);
  } catch (error) {
    return [{ name: 'Servers', ...createFailedResult(error) }];
  }
}

async function checkProgram(name: string, consequence: string): Promise<CheckResult> {
  const path = findProgram(name);
  return path ? createOkResult(path) : createWarningResult(`Not on PATH, so ${consequence}`);
}

async function checkDiskSpace({ dataDir }: Settings): Promise<CheckResult> {
  let directory = dataDir;
  while (!existsSync(directory)) directory = dirname(directory);
  const { bavail, bsize } = statfsSync(directory);
  return (bavail * bsize < GIB ? createWarningResult : createOkResult)(
    `${((bavail * bsize) / GIB).toFixed(1)} GiB free for ${dataDir}`,
  );
}

async function checkPublicUrl({ host, publicUrl }: Settings): Promise<CheckResult> {
  const url = publicUrl ? new URL(publicUrl) : undefined;
  const isLocal = (name: string) => /^(localhost|127\.[\d.]+|\[?::1\]?)$/.test(name);
  if (url?.protocol === 'https:' || isLocal(url?.hostname ?? host))
    return createOkResult(publicUrl ?? 'this machine only');
  return createWarningResult(
    'Keys and passwords cross the network in clear. Add a TLS proxy, and set SERVICE_PUBLIC_URL to it.',
  );
}

/** Checks this machine and `settings`. It applies no migration and sends no request to any target. */
export async function runDiagnostics(settings: Settings): Promise<Diagnosis[]> {
  const results = await Promise.all([
    checkServers(settings),
    diagnoseSandbox(settings),
    runCheck('git', () => checkProgram('git', 'repositories cannot be cloned')),
    runCheck('osv-scanner', () => checkProgram('osv-scanner', 'dependencies are not checked')),
    runCheck('pg_dump', () => checkProgram('pg_dump', '`assay backup` cannot run')),
    runCheck('Disk', () => checkDiskSpace(settings)),
    runCheck('Address', () => checkPublicUrl(settings)),
  ]);
  return results.flat();
}
