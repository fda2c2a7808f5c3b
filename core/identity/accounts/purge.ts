import type { Db } from '../../platform/db/connect.ts';

const EXPIRING_TABLES = [
  'sessions',
  'verifications',
  'accessLinks',
  'oauthAccessToken',
  'oauthRefreshToken',
  'oauthClientAssertion',
];

/** Deletes expired rows, and OAuth clients that are older than 30 days and have no consent. */
export async function purgeExpiredAuthRecords(db: Db): Promise<void> {
  for (const table of EXPIRING_TABLES) await db(table).where('expiresAt', '<', db.fn.now()).delete();
  await db('authAttempts').where('expire', '<', Date.now()).delete();
  await db('oauthClient')
    .whereRaw(`created_at < now() - interval '30 days'`)
    .whereNotIn('clientId', db('oauthConsent').select('clientId'))
    .delete();
}
