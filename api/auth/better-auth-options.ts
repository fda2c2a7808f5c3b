import type { BetterAuthOptions } from 'better-auth';
import { PASSWORD_LENGTH } from '../../contracts/rest/account.ts';
import type { Core } from '../../core/platform/core.ts';
import { deriveSessionSecret } from '../../core/platform/vault.ts';
import { createKyselyAdapter } from './database.ts';
import { COOKIE_PREFIX } from './request.ts';

const DAY_SECONDS = 86_400;

/** Returns the options that all better-auth instances share: tables, secret and cookie. */
export function buildBetterAuthOptions({ config, db, log }: Core) {
  return {
    appName: 'Assay',
    baseURL: config.publicUrl,
    basePath: '/auth',
    secret: deriveSessionSecret(config.masterKey),
    database: { db: createKyselyAdapter(db), type: 'postgres', transaction: true },
    telemetry: { enabled: false },
    logger: { level: 'error', log: (_level, message, err) => log.error({ err }, message) },
    rateLimit: { enabled: false },
    emailAndPassword: {
      enabled: true,
      disableSignUp: true,
      minPasswordLength: PASSWORD_LENGTH.min,
      maxPasswordLength: PASSWORD_LENGTH.max,
    },
    user: { modelName: 'users' },
    session: { modelName: 'sessions', expiresIn: 7 * DAY_SECONDS, updateAge: DAY_SECONDS },
    account: { modelName: 'logins' },
    verification: { modelName: 'verifications' },
    advanced: {
      disableOriginCheck: false,
      cookiePrefix: COOKIE_PREFIX,
      useSecureCookies: config.publicUrl.startsWith('https:'),
      database: { generateId: 'uuid', validateSchema: false },
    },
  } satisfies BetterAuthOptions;
}
