import type { ClientBase } from 'pg';
import { computeKeyFingerprint } from '../platform/vault.ts';

export class WrongMasterKeyError extends Error {
  override name = 'WrongMasterKeyError';
  override message =
    "The master key is not the one that this database's secrets are sealed with. Set SERVICE_MASTER_KEY, or master.key " +
    'in the data directory, to that key. If `assay rotate-key` was interrupted, run it again.';
}

/** Undefined for a database on which Assay has not started yet. */
export async function readStoredKeyFingerprint(client: ClientBase): Promise<string | undefined> {
  const { rows } = await client.query(`select to_regclass('master_key') as name`);
  return rows[0].name ? (await client.query('select fingerprint from master_key')).rows[0]?.fingerprint : undefined;
}

/** The first key to open a database becomes its key. A second one would seal secrets that other processes cannot read. */
export async function claimMasterKey(client: ClientBase, masterKey: string): Promise<void> {
  const fingerprint = computeKeyFingerprint(masterKey);
  await client.query('insert into master_key (fingerprint) values ($1) on conflict do nothing', [fingerprint]);
  if ((await readStoredKeyFingerprint(client)) !== fingerprint) throw new WrongMasterKeyError();
}
