import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { acquireSharedDatabaseLock, withExclusiveDatabaseLock } from '../../core/operations/database-lock.ts';
import { readStoredKeyFingerprint } from '../../core/operations/master-key.ts';
import { readSettings, type Settings } from '../../core/platform/config.ts';
import { migrateDatabase as applyMigrations } from '../../core/platform/db/migrate.ts';
import { computeKeyFingerprint } from '../../core/platform/vault.ts';
import { readFileIfExists, renameDurably, writePrivateFile } from '../embedded/files.ts';
import { restoreBackup, writeBackup } from '../operations/backup.ts';
import { openStack } from '../service.ts';
import { createInterruptSignal, printLine, sanitizeForTerminal, styleStdout } from '../terminal.ts';

interface DatabaseAccess {
  databaseUrl: string;
  masterKey: string;
  /** The path of the master key file. Unset if SERVICE_MASTER_KEY provides the key. */
  keyFile?: string;
}

function readOperatorSettings(): Settings {
  const settings = readSettings(process.env);
  // Falling back to the embedded database would modify a different database from the one in DATABASE_URL.
  if (settings.databaseUrl && !settings.temporalAddress) {
    throw new Error('DATABASE_URL counts only with TEMPORAL_ADDRESS. Set both, or neither for the embedded database.');
  }
  return settings;
}

async function withDatabase(
  { mustExist }: { mustExist: boolean },
  callback: (database: DatabaseAccess) => Promise<void>,
) {
  const settings = readOperatorSettings();
  if (mustExist && !settings.databaseUrl && !existsSync(join(settings.dataDir, 'postgres'))) {
    throw new Error(`${settings.dataDir} contains no Assay data. Check SERVICE_DATA_DIR.`);
  }
  const { databaseUrl, masterKey, close } = await openStack(settings);
  const keyFile = settings.masterKey ? undefined : join(settings.dataDir, 'master.key');
  await callback({ databaseUrl, masterKey, keyFile }).finally(close);
}

export const runMigrateCommand = () =>
  withDatabase({ mustExist: false }, async ({ databaseUrl, masterKey }) => {
    const { applied, release } = await acquireSharedDatabaseLock(databaseUrl, masterKey);
    await release();
    printLine(applied.length ? `Applied ${applied.join(', ')}` : 'The database is up to date');
  });

export const runBackupCommand = (file: string) =>
  withDatabase({ mustExist: true }, async ({ databaseUrl, keyFile }) => {
    const fingerprint = await writeBackup(databaseUrl, resolve(file), createInterruptSignal());
    printLine(`Wrote ${resolve(file)}`);
    printLine(`A restore also needs the master key ${fingerprint}, which is not in the backup.`);
    printLine(`Keep a copy of ${keyFile ?? 'SERVICE_MASTER_KEY'} in a separate location.`);
  });

export const runRestoreCommand = (file: string, { replace }: { replace?: boolean }) =>
  withDatabase({ mustExist: false }, async (database) => {
    await restoreBackup({ ...database, file: resolve(file), replace });
    printLine(`Restored ${resolve(file)}. Assay can be started.`);
  });

/** The new key is written to disk before anything is encrypted with it, and a retry reuses it. */
function loadOrCreateNextKey(keyFile: string): string {
  const key = readFileIfExists(`${keyFile}.next`)?.trim() ?? randomBytes(32).toString('base64');
  writePrivateFile(`${keyFile}.next`, `${key}\n`);
  return key;
}

function readNewKeyFromEnvironment(currentKey: string): string {
  const key = process.env.SERVICE_NEW_MASTER_KEY ?? '';
  if (key.length >= 32 && key !== currentKey) return key;
  throw new Error('Set SERVICE_NEW_MASTER_KEY to a new key of at least 32 characters; try: openssl rand -base64 32');
}

export const runRotateKeyCommand = () =>
  withDatabase({ mustExist: true }, async ({ databaseUrl, masterKey, keyFile }) => {
    if (keyFile && process.env.SERVICE_NEW_MASTER_KEY) {
      throw new Error(`The key is kept in ${keyFile}, and Assay generates the new one. Unset SERVICE_NEW_MASTER_KEY.`);
    }
    const { rotateMasterKey } = await import('../../core/operations/rotation.ts');
    await withExclusiveDatabaseLock(databaseUrl, async (client) => {
      const newKey = keyFile ? loadOrCreateNextKey(keyFile) : readNewKeyFromEnvironment(masterKey);
      if ((await readStoredKeyFingerprint(client)) !== computeKeyFingerprint(newKey)) {
        await applyMigrations(databaseUrl);
        printLine(`Secrets re-encrypted: ${await rotateMasterKey(client, masterKey, newKey)}`);
      }
      printLine(`The master key is now ${computeKeyFingerprint(newKey)}. Everyone signs in to the console again.`);
      if (!keyFile)
        return printLine('Set SERVICE_MASTER_KEY to it everywhere. Earlier backups still need the old key.');
      const oldKeyFile = `${keyFile}.${computeKeyFingerprint(masterKey)}`;
      writePrivateFile(oldKeyFile, `${masterKey}\n`);
      renameDurably(`${keyFile}.next`, keyFile);
      printLine(`It is in ${keyFile}. Earlier backups still need the old key, which is in ${oldKeyFile}.`);
    });
  });

const STATUS_STYLE = { ok: 'green', warning: 'yellow', failed: 'red' } as const;

export async function runDoctorCommand({ json }: { json?: boolean }): Promise<void> {
  const checks = await (await import('../operations/doctor.ts')).runDiagnostics(readOperatorSettings());
  const ok = checks.every(({ status }) => status !== 'failed');
  if (!ok) process.exitCode = 1;
  if (json) return printLine(JSON.stringify({ ok, checks }));
  for (const { name, status, detail } of checks) {
    printLine(
      `${styleStdout(STATUS_STYLE[status], status.padEnd(8))} ${name.padEnd(12)} ${sanitizeForTerminal(detail)}`,
    );
  }
}
