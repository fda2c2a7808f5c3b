import { Credential, type CredentialPatch, Credentials } from '../../../contracts/credentials.ts';
import { describeZodIssue, formatZodError } from '../../../lib/errors.ts';
import { recordAuditEntry, recordAuditUpdate, redactAllExcept } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError, createConflictError, requireFound } from '../../platform/errors.ts';
import { buildSecretColumns, lockDomain } from './domains.ts';
import type { Domain } from './model.ts';
import { deleteUnusedTokens } from './token-store.ts';

/** The fields that a sign-in sends to the URLs which a credential names. */
const SENT_SECRET_FIELDS = ['password', 'totpSecret', 'clientSecret', 'refreshToken'];

/** Replaces the domain's credentials with the result of `edit`, which also writes the audit entry. */
function editCredentials(
  core: Core,
  actor: Actor,
  domainId: string,
  edit: (trx: Transaction, domain: Domain, credentials: Credential[]) => Promise<Credential[]>,
): Promise<Domain> {
  return core.db.transaction(async (trx) => {
    const domain = await lockDomain(trx, actor.workspace.id, domainId);
    const secrets = domain.decryptSecrets(core.vault);
    const { data: credentials, error } = Credentials.safeParse(await edit(trx, domain, secrets.credentials), {
      error: describeZodIssue,
    });
    if (error) throw createBadRequestError(`credentials: ${formatZodError(error)}`);
    await deleteUnusedTokens(trx, domain.id, credentials);
    return domain.$query(trx).patchAndFetch(buildSecretColumns(core, domain, secrets, { ...secrets, credentials }));
  });
}

const getCredential = (credentials: Credential[], role: string) =>
  requireFound(
    credentials.find((credential) => credential.role === role),
    'Role',
  );

function requireUnusedRole(credentials: Credential[], role: string) {
  if (credentials.some((credential) => credential.role === role))
    throw createConflictError(`This domain already has a login for the role "${role}"`);
}

/** An omitted field is kept and a null one is removed. A new `type` keeps only `role` and `privileged`. */
function mergeCredential(stored: Credential, patch: CredentialPatch): Credential {
  const retained =
    (patch.type ?? stored.type) === stored.type ? stored : { role: stored.role, privileged: stored.privileged };
  const entries = Object.entries({ ...retained, ...patch }).filter(
    ([, value]) => value !== null && value !== undefined,
  );
  const { data, error } = Credential.safeParse(Object.fromEntries(entries), { error: describeZodIssue });
  if (error) throw createBadRequestError(formatZodError(error));
  return data;
}

const listSignInOrigins = (credential: Credential, domainUrl: string) =>
  Object.entries({ ...credential, ...('login' in credential && credential.login) })
    .filter(([field]) => field.endsWith('Url'))
    .map(([, url]) => URL.parse(String(url), domainUrl)?.origin ?? String(url));

/** Otherwise a member could read a write-only secret by pointing the sign-in at a server of their own. */
function requireSecretsForNewOrigin(domain: Domain, stored: Credential, merged: Credential, patch: CredentialPatch) {
  const knownOrigins = [URL.parse(domain.url)?.origin, ...listSignInOrigins(stored, domain.url)];
  const newOrigin = listSignInOrigins(merged, domain.url).find((origin) => !knownOrigins.includes(origin));
  const retainedSecret = SENT_SECRET_FIELDS.find((field) => field in merged && !(field in patch));
  if (newOrigin && retainedSecret)
    throw createBadRequestError(`${retainedSecret}: must be entered again, because the sign-in moves to ${newOrigin}`);
}

export const addCredential = (core: Core, actor: Actor, domainId: string, credential: Credential) =>
  editCredentials(core, actor, domainId, async (trx, domain, credentials) => {
    const { role, type, privileged } = credential;
    requireUnusedRole(credentials, role);
    await recordAuditEntry(trx, actor, 'domain.login_added', domain.toAuditSubject(), { role, type, privileged });
    return [...credentials, credential];
  });

export const updateCredential = (core: Core, actor: Actor, domainId: string, role: string, patch: CredentialPatch) =>
  editCredentials(core, actor, domainId, async (trx, domain, credentials) => {
    const stored = getCredential(credentials, role);
    const merged = mergeCredential(stored, patch);
    if (merged.role !== role) requireUnusedRole(credentials, merged.role);
    requireSecretsForNewOrigin(domain, stored, merged, patch);
    const fields = Object.keys({ ...stored, ...merged });
    await recordAuditUpdate(trx, actor, 'domain.login_updated', domain.toAuditSubject(), {
      before: { privileged: false, ...stored },
      after: { privileged: false, ...merged },
      fields,
      masks: redactAllExcept(fields, ['role', 'type', 'privileged']),
      details: { role },
    });
    return credentials.map((credential) => (credential === stored ? merged : credential));
  });

export const deleteCredential = (core: Core, actor: Actor, domainId: string, role: string) =>
  editCredentials(core, actor, domainId, async (trx, domain, credentials) => {
    const stored = getCredential(credentials, role);
    await recordAuditEntry(trx, actor, 'domain.login_removed', domain.toAuditSubject(), { role });
    return credentials.filter((credential) => credential !== stored);
  });
