import { randomBytes, randomUUID } from 'node:crypto';
import type { HostAccess, RepositoryDetails } from '../../../contracts/repository.ts';
import type { NewRepository, RepositorySettings } from '../../../contracts/rest/repositories.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry, recordAuditUpdate, redactValue } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError, createConflictError } from '../../platform/errors.ts';
import { getApp } from '../apps/apps.ts';
import { validateCaCertificate } from '../domains/domains.ts';
import { getDomainForOrigin } from '../domains/origin-matching.ts';
import { getRepository } from './access.ts';
import { Repository, type RepositorySecrets } from './model.ts';
import { buildPreviewOrigin } from './preview.ts';

/**
 * Fetches the repository's details from its host, and verifies that git can read `branch` (by default, the host's
 * default branch).
 */
export type RepositoryInspector = (access: HostAccess, branch?: string | null) => Promise<RepositoryDetails>;

/** Excludes the local directories of `assay scan`, which the API does not expose. */
export const queryRepositories = (db: Db, workspaceId: string) =>
  Repository.forWorkspace(db, workspaceId).whereNull('folder').orderBy(['createdAt', 'id']);

/** In the form that a GitLab signing token must have; the other hosts take any text. */
const generateHookSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

export async function connectRepository(
  core: Core,
  actor: Actor,
  request: NewRepository,
  inspectRepository: RepositoryInspector,
) {
  const { source, url, token, username, ...settings } = request;
  const workspaceId = actor.workspace.id;
  if (settings.caCertificate) validateCaCertificate(settings.caCertificate);
  const access = { source, url, token, username, caCertificate: settings.caCertificate ?? null };
  const { repoId, owner, name, defaultBranch } = await inspectRepository(access, settings.targetBranch);
  const id = randomUUID();
  const hookSecret = generateHookSecret();

  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const duplicate = await Repository.forWorkspace(trx, workspaceId).whereRaw('lower(url) = lower(?)', [url]).first();
    if (duplicate) throw createConflictError(`${url} is already connected, as ${duplicate.id}`);
    await validatePreviewSettings(trx, workspaceId, settings);
    const sealedSecrets = core.vault.seal({ token, username, hookSecret } satisfies RepositorySecrets, id);
    const details = { repoId, owner, name, defaultBranch, targetBranch: defaultBranch };
    const repository = await Repository.query(trx)
      .insert({ id, workspaceId, source, url, sealedSecrets, ...details, ...settings })
      .returning('*');
    await recordAuditEntry(trx, actor, 'repository.connected', repository.toAuditSubject(), { source, url });
    return { repository, hookSecret };
  });
}

export async function updateRepository(
  core: Core,
  actor: Actor,
  id: string,
  fields: RepositorySettings,
  inspectRepository: RepositoryInspector,
) {
  const { token, username, ...settings } = fields;
  if (settings.caCertificate) validateCaCertificate(settings.caCertificate);
  const before = await getRepository(core.db, actor.workspace.id, id);
  const { source, url, caCertificate, targetBranch } = { ...before, ...settings };
  const newCredentials = { ...(token && { token }), ...(username !== undefined && { username }) };
  const hasNewAccess = Object.keys(newCredentials).length > 0 || 'caCertificate' in fields;
  let details = {};
  if (source === 'Zip' || !url) {
    const [hostOnlyField] = Object.keys(fields).filter(
      (field) => !['targetBranch', 'commitBufferSeconds'].includes(field),
    );
    if (hostOnlyField) throw createBadRequestError(`${hostOnlyField}: a zip has no source host`);
  } else if (hasNewAccess || targetBranch !== before.targetBranch) {
    const access = { ...before.decryptSecrets(core.vault), ...newCredentials, source, url, caCertificate };
    const { repoId, owner, name, defaultBranch } = await inspectRepository(access, targetBranch);
    details = { repoId, owner, name, defaultBranch };
  }

  return changeRepository(core, actor, id, async (trx, repository) => {
    if (Object.keys(fields).some((field) => /^(preview|pullRequest)/.test(field))) {
      await validatePreviewSettings(trx, actor.workspace.id, { ...repository, ...settings });
    }
    const storedFields = { ...repository, ...(hasNewAccess && repository.decryptSecrets(core.vault)) };
    await recordAuditUpdate(trx, actor, 'repository.updated', repository.toAuditSubject(), {
      before: storedFields,
      after: { ...storedFields, ...settings, ...newCredentials },
      fields: Object.keys(fields),
      masks: { token: redactValue, username: redactValue, caCertificate: redactValue },
    });
    const sealed = hasNewAccess && {
      sealedSecrets: core.vault.seal({ ...repository.decryptSecrets(core.vault), ...newCredentials }, id),
    };
    return { ...details, ...settings, ...sealed };
  });
}

export async function rotateHookSecret(core: Core, actor: Actor, id: string) {
  const hookSecret = generateHookSecret();
  const repository = await changeRepository(core, actor, id, async (trx, current) => {
    if (current.source === 'Zip') throw createBadRequestError('A zip has no source host, and so no hook');
    await recordAuditEntry(trx, actor, 'repository.secret_rotated', current.toAuditSubject());
    return { sealedSecrets: core.vault.seal({ ...current.decryptSecrets(core.vault), hookSecret }, id) };
  });
  return { repository, hookSecret };
}

function changeRepository(
  core: Core,
  { workspace }: Actor,
  id: string,
  buildPatch: (trx: Transaction, repository: Repository) => Promise<object>,
) {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspace.id);
    const repository = await getRepository(trx, workspace.id, id);
    const patch = await buildPatch(trx, repository);
    return repository.$query(trx).patchAndFetch({ ...patch, updatedAt: new Date().toISOString() });
  });
}

export function deleteRepository(core: Core, actor: Actor, id: string) {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const repository = await getRepository(trx, actor.workspace.id, id);
    await repository.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'repository.disconnected', repository.toAuditSubject());
  });
}

/** Validates the settings when they are saved, so that an error does not first appear on a pull request. */
async function validatePreviewSettings(
  db: Db,
  workspaceId: string,
  settings: Omit<RepositorySettings, 'targetBranch'>,
) {
  const { pullRequestScans, previewUrl, previewApplicationId } = settings;
  if (previewApplicationId) await getApp(db, workspaceId, previewApplicationId);
  if (previewUrl) {
    const sampleOrigin = buildPreviewOrigin(previewUrl, { number: 1, branch: 'branch' }, 'a'.repeat(40));
    await getDomainForOrigin(db, workspaceId, sampleOrigin, 'previewUrl');
  } else if (pullRequestScans === 'preview')
    throw createBadRequestError('previewUrl: is needed when pullRequestScans is "preview"');
}
