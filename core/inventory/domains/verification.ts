import { getErrorMessage } from '../../../lib/errors.ts';
import { createDnsResolver } from '../../../net/dns.ts';
import { createSystemActor, getWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createUnprocessableError } from '../../platform/errors.ts';
import type { Domain } from './model.ts';

/**
 * The DNS lookup failed, so ownership of the domain is unknown. `name` is a Temporal failure type and must not change.
 */
export class DnsLookupError extends Error {
  override readonly name = 'LookupFailed';
}

/** Looks up the TXT record again. A domain whose record is missing becomes unverified. */
export async function verifyDomain({ config, db, resolver }: Core, domain: Domain, actor?: Actor): Promise<Domain> {
  const { name, value } = domain.getVerificationRecord();
  const dnsResolver =
    config.localTarget?.origin === domain.url ? createDnsResolver([config.localTarget.dnsServer]) : resolver;
  const records = await dnsResolver.txt(name).catch((error) => {
    throw new DnsLookupError(
      `${domain.url} could not be verified: looking up TXT ${name} failed (${getErrorMessage(error)})`,
    );
  });
  // Some DNS consoles keep the quotes that people paste with the value.
  const verified = records.some((record) => record.trim().replace(/^"|"$/g, '') === value);
  const updated = await db.transaction(async (trx) => {
    if (verified !== (domain.verifiedAt !== null)) {
      const auditActor = actor ?? createSystemActor(await getWorkspace(trx, domain.workspaceId));
      await recordAuditEntry(
        trx,
        auditActor,
        verified ? 'domain.verified' : 'domain.verification_lost',
        domain.toAuditSubject(),
      );
    }
    if (!verified && domain.verifiedAt === null) return domain;
    return domain.$query(trx).patchAndFetch({ verifiedAt: verified ? new Date().toISOString() : null });
  });
  if (verified) return updated;
  const foundValues = records.length
    ? records.slice(0, 5).map((record) => JSON.stringify(record.slice(0, 100)))
    : ['no record'];
  throw createUnprocessableError(
    `${domain.url} is not verified: looked up TXT ${name} for the domain's verification value and found ${foundValues.join(', ')}`,
  );
}
