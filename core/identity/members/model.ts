import type { WorkspaceRole } from '../../../contracts/rest/members.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class Membership extends TenantModel {
  static override tableName = 'memberships';

  declare userId: string;
  declare role: WorkspaceRole;
}
