import { hash } from 'node:crypto';
import type { Credential } from '../../../contracts/credentials.ts';
import type { IssuedTokens, TokenStore } from '../../../contracts/oauth2.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';

const computeTokenDigest = (refreshToken: string) => hash('sha256', refreshToken);

/**
 * Rotated tokens are stored beside the credential and not in it, so that applying a config file that still has the
 * first refresh token changes nothing.
 */
export const createTokenStore = ({ db, vault }: Core, domainId: string): TokenStore => ({
  async updateTokens(configuredRefreshToken, update) {
    const key = { domainId, refreshTokenDigest: computeTokenDigest(configuredRefreshToken) };
    await db('domainTokens').insert(key).onConflict().ignore();
    return db.transaction(async (trx) => {
      const row = await trx('domainTokens').where(key).forUpdate().first('sealedTokens');
      const tokens = await update(row?.sealedTokens ? vault.open<IssuedTokens>(row.sealedTokens, domainId) : undefined);
      await trx('domainTokens')
        .where(key)
        .update({ sealedTokens: vault.seal(tokens, domainId) });
      return tokens;
    });
  },
});

/** Deletes the tokens that succeed a refresh token which none of `credentials` has. */
export async function deleteUnusedTokens(trx: Transaction, domainId: string, credentials: Credential[]): Promise<void> {
  const digests = credentials.flatMap((credential) =>
    credential.type === 'oauth2' && credential.refreshToken ? [computeTokenDigest(credential.refreshToken)] : [],
  );
  await trx('domainTokens').where({ domainId }).whereNotIn('refreshTokenDigest', digests).delete();
}
