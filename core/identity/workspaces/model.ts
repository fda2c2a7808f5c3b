import type { RemediationPolicy } from '../../../contracts/rest/remediation-policy.ts';
import { BaseModel } from '../../platform/db/model.ts';

export class Workspace extends BaseModel {
  static override tableName = 'workspaces';

  declare id: string;
  declare name: string;
  declare slug: string;
  /** Null while the workspace is unmetered. */
  declare credits: number | null;
  declare allowedCidrs: string[];
  declare lastPentestNumber: number;
  declare lastIssueNumber: number;
  declare remediationPolicy: RemediationPolicy;
  declare createdAt: string;
}
