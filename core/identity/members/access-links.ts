import { hash, randomBytes } from 'node:crypto';
import type { LinkPreview } from '../../../contracts/rest/account.ts';
import type { WorkspaceRole } from '../../../contracts/rest/members.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { BaseModel } from '../../platform/db/model.ts';

/** A single-use link that creates the first owner, accepts an invitation or resets a password. */
export class AccessLink extends BaseModel {
  static override tableName = 'accessLinks';

  declare id: string;
  declare kind: LinkPreview['kind'];
  declare hash: string;
  declare workspaceId: string | null;
  declare email: string | null;
  declare role: WorkspaceRole | null;
  /** Null when the operator created it. */
  declare createdBy: string | null;
  declare usedBy: string | null;
  declare expiresAt: string;
  declare createdAt: string;
}

const LINK_KINDS = {
  setup: { page: 'setup', days: 7 },
  invitation: { page: 'invite', days: 7 },
  reset: { page: 'reset', days: 1 },
};

const queryUnexpiredLinks = (db: Db) => AccessLink.query(db).where('expiresAt', '>', db.fn.now());

export const queryUnusedLinks = (db: Db) => queryUnexpiredLinks(db).whereNull('usedBy');

export const findAccessLink = (db: Db, token: string) =>
  queryUnexpiredLinks(db).findOne({ hash: hash('sha256', token) });

type NewAccessLink = Pick<AccessLink, 'kind'> &
  Partial<Pick<AccessLink, 'workspaceId' | 'email' | 'role' | 'createdBy'>>;

/** `next` is the console page to open afterwards. The token is in the fragment, which no server or proxy logs. */
export async function createAccessLink({ config }: Core, db: Db, fields: NewAccessLink, next?: string) {
  const { page, days } = LINK_KINDS[fields.kind];
  const token = randomBytes(32).toString('base64url');
  const expiresAt = new Date(Date.now() + days * 86_400_000).toISOString();
  const link = await AccessLink.query(db)
    .insert({ ...fields, hash: hash('sha256', token), expiresAt })
    .returning('*');
  const query = next ? `?${new URLSearchParams({ next })}` : '';
  return { link, url: `${config.publicUrl}/${page}${query}#token=${token}` };
}
