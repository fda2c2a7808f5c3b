import { hash } from 'node:crypto';
import type { Request } from 'express';
import ipaddr from 'ipaddr.js';
import { RateLimiterPostgres, RateLimiterRes } from 'rate-limiter-flexible';
import type { Db, Transaction } from '../../core/platform/db/connect.ts';
import { ClientError } from '../../core/platform/errors.ts';

const WINDOW_SECONDS = 15 * 60;

/**
 * Returns the client's IPv4 address, or the /64 prefix of its IPv6 address, because one IPv6 subscriber controls a
 * whole /64.
 */
function getClientNetwork({ ip = '' }: Request): string {
  const address = ipaddr.isValid(ip) ? ipaddr.process(ip) : undefined;
  return address instanceof ipaddr.IPv6 ? address.parts.slice(0, 4).join(':') : String(address);
}

/**
 * Rate-limits authentication attempts. The counters are in PostgreSQL, so all API processes share them and they survive
 * a restart.
 */
export function createAttemptLimiter(db: Db) {
  const createLimiter = (keyPrefix: string, points: number) =>
    new RateLimiterPostgres({
      storeClient: db,
      storeType: 'knex',
      tableName: 'auth_attempts',
      tableCreated: true,
      duration: WINDOW_SECONDS,
      keyPrefix,
      points,
    });
  // The strictest limit is keyed by network and account together, so that an attacker on another network cannot lock
  // an owner out.
  const [networkAndAccountLimiter, networkLimiter, accountLimiter] = [
    createLimiter('pair', 10),
    createLimiter('network', 100),
    createLimiter('account', 100),
  ];
  const anonymousLimiter = createLimiter('anonymous', 300);

  async function consumeAttempt(request: Request, rateLimiter: RateLimiterPostgres, key: string) {
    await rateLimiter.consume(key).catch((error) => {
      if (!(error instanceof RateLimiterRes)) throw error;
      const retryAfterSeconds = Math.ceil(error.msBeforeNext / 1000);
      request.res?.set('retry-after', String(retryAfterSeconds));
      throw new ClientError(429, `Too many attempts. Try again in ${Math.ceil(retryAfterSeconds / 60)} min`);
    });
  }

  return {
    /**
     * Runs `verifyPassword` under the rate limits. The attempt is counted before the call, so concurrent attempts
     * cannot exceed a limit, and is refunded on success.
     */
    async limitPasswordAttempt<Result>(
      request: Request,
      email: string,
      verifyPassword: () => Promise<Result>,
    ): Promise<Result> {
      const [clientNetwork, emailHash] = [getClientNetwork(request), hash('sha256', email)];
      await consumeAttempt(request, networkAndAccountLimiter, `${clientNetwork} ${emailHash}`);
      await consumeAttempt(request, networkLimiter, clientNetwork);
      await consumeAttempt(request, accountLimiter, emailHash);
      const result = await verifyPassword();
      await Promise.all([
        networkAndAccountLimiter.delete(`${clientNetwork} ${emailHash}`),
        networkLimiter.reward(clientNetwork),
        accountLimiter.reward(emailHash),
      ]);
      return result;
    },
    /** Deletes every counter that is keyed by `email`. The per-network counters stay, because they cover other accounts. */
    async clearFailedAttempts(trx: Transaction, email: string): Promise<void> {
      await trx('authAttempts')
        .whereLike('key', `%${hash('sha256', email)}`)
        .delete();
    },
    /** Rate-limits anonymous requests that insert a database row. */
    limitAnonymousRequest: (request: Request) => consumeAttempt(request, anonymousLimiter, getClientNetwork(request)),
  };
}
