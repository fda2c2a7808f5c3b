import { symmetricDecrypt, symmetricEncrypt } from 'better-auth/crypto';
import pg, { type ClientBase } from 'pg';
import { computeKeyFingerprint, createVault, deriveSessionSecret, type Vault } from '../platform/vault.ts';
import { claimMasterKey } from './master-key.ts';

interface SealedColumn {
  table: string;
  column: string;
  /** The table's uuid columns, one of which is the value's owner. */
  owners: string[];
}

/** Read from the catalogue, so a new column whose name starts with `sealed` is rotated without being listed. */
async function listSealedColumns(client: ClientBase): Promise<SealedColumn[]> {
  const { rows } = await client.query(`
    select table_name as table, column_name as column,
           array(select o.column_name::text from information_schema.columns o
                  where (o.table_schema, o.table_name, o.data_type) = (c.table_schema, c.table_name, 'uuid')
                  order by o.ordinal_position) as owners
      from information_schema.columns c
     where table_schema = current_schema() and column_name like 'sealed%'`);
  return rows;
}

/** Tries each of `owners` as the authenticated data; only the correct one decrypts the value. */
function resealValue(sealed: string, owners: string[], from: Vault, to: Vault): string | undefined {
  for (const owner of owners) {
    try {
      return to.seal(from.open(sealed, owner), owner);
    } catch {}
  }
  return undefined;
}

const BATCH_SIZE = 100;

/** Replaces each value of a column, a batch in memory at a time, and counts them. */
async function rewriteColumn(
  client: ClientBase,
  { table, column, owners }: SealedColumn,
  transform: (value: string, owners: string[]) => Promise<string | undefined>,
): Promise<number> {
  const [from, value] = [table, column].map(pg.escapeIdentifier);
  await client.query(`
    declare secrets cursor for
    select ctid, ${value} as value, array_remove(array[${owners.map(pg.escapeIdentifier)}]::text[], null) as owners
      from ${from} where ${value} is not null`);
  let count = 0;
  for (;;) {
    const { rows } = await client.query(`fetch ${BATCH_SIZE} from secrets`);
    if (!rows.length) break;
    for (const row of rows) {
      const changed = await transform(row.value, row.owners).catch(() => undefined);
      if (!changed) {
        throw new Error(
          `${table}.${column} of row ${row.owners[0]} cannot be read with the current key, so nothing was changed. ` +
            'Enter that secret again or delete its row, then run this again.',
        );
      }
      await client.query(`update ${from} set ${value} = $1 where ctid = $2`, [changed, row.ctid]);
    }
    count += rows.length;
  }
  await client.query('close secrets');
  return count;
}

/**
 * Re-encrypts everything that depends on the master key with `newKey`, in one transaction. Returns the number of
 * secrets.
 */
export async function rotateMasterKey(client: ClientBase, oldKey: string, newKey: string): Promise<number> {
  const [from, to] = [createVault(oldKey), createVault(newKey)];
  await client.query('begin');
  try {
    await claimMasterKey(client, oldKey);
    let count = 0;
    for (const column of await listSealedColumns(client)) {
      count += await rewriteColumn(client, column, async (sealed, owners) => resealValue(sealed, owners, from, to));
    }

    // better-auth encrypts the secrets of OAuth clients, and signs cookies, with a secret derived from the key.
    count += await rewriteColumn(
      client,
      { table: 'oauth_client', column: 'client_secret', owners: ['id'] },
      async (data) =>
        symmetricEncrypt({
          key: deriveSessionSecret(newKey),
          data: await symmetricDecrypt({ key: deriveSessionSecret(oldKey), data }),
        }),
    );
    await client.query('delete from sessions');
    await client.query(`
      update oauth_refresh_token set rotation_replay_response = null, rotation_replay_expires_at = null
       where rotation_replay_response is not null`);

    await client.query('update master_key set fingerprint = $1', [computeKeyFingerprint(newKey)]);
    await client.query('commit');
    return count;
  } catch (error) {
    await client.query('rollback').catch(() => {});
    throw error;
  }
}
