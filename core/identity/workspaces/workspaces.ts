import { DisplayName, KeyScope } from '../../../contracts/rest/route.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import type { Actor } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { Workspace } from './model.ts';

export const toWorkspaceRef = ({ id, name, slug }: WorkspaceRef): WorkspaceRef => ({ id, name, slug });

/** Assay itself, or its operator, acting in a workspace. */
export const createSystemActor = (workspace: WorkspaceRef): Actor => ({
  workspace: toWorkspaceRef(workspace),
  kind: 'system',
  id: null,
  scopes: KeyScope.options,
});

const slugifyName = (name: string) =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '') || 'workspace';

const insertIfSlugAvailable = async (db: Db, name: string, slug: string) => {
  const row = await Workspace.query(db).insert({ name, slug }).onConflict('slug').ignore().returning('*');
  return row.id ? row : undefined;
};

export async function createWorkspace(db: Db, name: string): Promise<Workspace> {
  const parsed = DisplayName.safeParse(name);
  if (!parsed.success) throw createBadRequestError('A workspace name has 1 to 200 characters');
  const slug = slugifyName(parsed.data);
  for (let attempt = 1; ; attempt++) {
    const workspace = await insertIfSlugAvailable(db, parsed.data, attempt === 1 ? slug : `${slug}-${attempt}`);
    if (workspace) return workspace;
  }
}

/** The workspace of that name, made on first use. */
export async function ensureWorkspace(db: Db, name: string): Promise<Workspace> {
  const slug = slugifyName(name);
  return (
    (await insertIfSlugAvailable(db, name, slug)) ??
    requireFound(await Workspace.query(db).findOne({ slug }), 'Workspace')
  );
}

export const getWorkspace = async (db: Db, id: string) =>
  requireFound(await Workspace.query(db).findById(id), 'Workspace');

/** Locks the workspace row until the transaction ends, which serializes its launches, charges and label numbers. */
export const lockWorkspace = async (trx: Transaction, id: string) =>
  requireFound(await Workspace.query(trx).findById(id).forNoKeyUpdate(), 'Workspace');
