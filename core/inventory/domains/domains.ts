import { randomBytes, randomUUID, X509Certificate } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { raw } from 'objection';
import type { Credential } from '../../../contracts/credentials.ts';
import type { DomainSettings, NewDomain } from '../../../contracts/rest/domains.ts';
import { recordAuditEntry, recordAuditUpdate, redactAllExcept } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { buildClientCertificateColumns } from './client-certificate.ts';
import { Domain, type DomainSecrets } from './model.ts';
import { parseClaimableOrigin } from './origin.ts';
import { deleteUnusedTokens } from './token-store.ts';

export const getDomain = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Domain.forWorkspace(db, workspaceId).findById(id), 'Domain');

export const listDomains = (db: Db, workspaceId: string) =>
  Domain.forWorkspace(db, workspaceId).orderBy(['createdAt', 'id']);

export const lockDomain = async (trx: Transaction, workspaceId: string, id: string) =>
  requireFound(await Domain.forWorkspace(trx, workspaceId).findById(id).forNoKeyUpdate(), 'Domain');

/** If the workspace already has the origin, returns its record unchanged. */
export const createDomain = (core: Core, actor: Actor, { url, ...settings }: NewDomain) =>
  insertDomainIfAbsent(core, actor, parseClaimableOrigin(url), settings);

/** Adds the origin if necessary, and applies `settings` in either case. */
export const ensureDomain = async (core: Core, actor: Actor, url: string, settings: DomainSettings) =>
  updateDomain(core, actor, (await insertDomainIfAbsent(core, actor, url, settings)).id, settings);

function insertDomainIfAbsent(core: Core, actor: Actor, url: string, settings: DomainSettings) {
  return core.db.transaction(async (trx) => {
    const id = randomUUID();
    await Domain.query(trx)
      .insert({ id, workspaceId: actor.workspace.id, url, token: randomBytes(24).toString('hex') })
      .onConflict(['workspaceId', 'url'])
      .ignore();
    const domain = requireFound(await Domain.forWorkspace(trx, actor.workspace.id).findOne({ url }), 'Domain');
    if (domain.id !== id) return domain;
    await applySettings(core, trx, domain, settings);
    const { environment, requestsPerSecond, pentestEnabled } = settings;
    const details = { environment, requestsPerSecond, pentestEnabled, roles: domain.roles.map(({ role }) => role) };
    await recordAuditEntry(trx, actor, 'domain.created', domain.toAuditSubject(), details);
    return domain;
  });
}

export function updateDomain(core: Core, actor: Actor, id: string, settings: DomainSettings) {
  return core.db.transaction(async (trx) => {
    const domain = await lockDomain(trx, actor.workspace.id, id);
    const before = { ...domain };
    const secrets = await applySettings(core, trx, domain, settings);
    const fields = [...Object.keys(settings), 'headerNames'];
    await recordAuditUpdate(trx, actor, 'domain.updated', domain.toAuditSubject(), {
      before: { ...before, ...secrets?.before, clientCertificate: before.sealedClientCertificate },
      after: { ...domain, ...secrets?.after, clientCertificate: domain.sealedClientCertificate },
      fields,
      masks: {
        ...redactAllExcept(fields, ['environment', 'requestsPerSecond', 'pentestEnabled', 'headerNames']),
        credentials: (credentials) => (credentials as Credential[]).map(({ role }) => role),
      },
    });
    return domain;
  });
}

export function deleteDomain(core: Core, actor: Actor, id: string) {
  return core.db.transaction(async (trx) => {
    const domain = await getDomain(trx, actor.workspace.id, id);
    await domain.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'domain.deleted', domain.toAuditSubject());
    await trx('apps')
      .where({ workspaceId: actor.workspace.id })
      .whereRaw('? = any(extra_domain_ids)', [id])
      .update({ extraDomainIds: trx.raw('array_remove(extra_domain_ids, ?)', [id]) });
  });
}

/** Updates `domain` in place. Returns its previous and new secrets, if `settings` has any. */
async function applySettings(core: Core, trx: Transaction, domain: Domain, settings: DomainSettings) {
  const { credentials, headers, clientCertificate, ...plainSettings } = settings;
  if (plainSettings.caCertificate) validateCaCertificate(plainSettings.caCertificate);
  await domain.$query(trx).patchAndFetch({
    ...plainSettings,
    ...(clientCertificate !== undefined && buildClientCertificateColumns(core.vault, domain.id, clientCertificate)),
  });
  if (!credentials && !headers) return undefined;
  const before = readReplacedSecrets(core, domain, Boolean(credentials && headers));
  const after = { credentials: credentials ?? before.credentials, headers: headers ?? before.headers };
  await domain.$query(trx).patchAndFetch(buildSecretColumns(core, domain, before, after));
  await deleteUnusedTokens(trx, domain.id, after.credentials);
  return { before, after };
}

/** Secrets that were sealed with a lost master key can still be replaced as a whole. */
function readReplacedSecrets({ vault }: Core, domain: Domain, replacesAll: boolean): DomainSecrets {
  try {
    return domain.decryptSecrets(vault);
  } catch (error) {
    if (replacesAll) return { credentials: [], headers: {} };
    throw error;
  }
}

export const buildSecretColumns = ({ vault }: Core, { id }: Domain, before: DomainSecrets, after: DomainSecrets) => ({
  loginHint: null,
  sealedSecrets: vault.seal(after, id),
  roles: after.credentials.map(({ role, type, privileged = false }) => ({ role, type, privileged })),
  headerNames: Object.keys(after.headers),
  ...(!isDeepStrictEqual(before, after) && { secretsUpdatedAt: raw('now()') }),
});

export function validateCaCertificate(pem: string) {
  if (pem.includes('PRIVATE KEY'))
    throw createBadRequestError('caCertificate must hold certificates only, and holds a private key');
  try {
    new X509Certificate(pem);
  } catch {
    throw createBadRequestError('caCertificate must be a certificate in PEM form');
  }
}
