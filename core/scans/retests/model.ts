import type { RetestStatus, RetestView } from '../../../contracts/rest/retests.ts';
import { TenantModel } from '../../platform/db/model.ts';

export const getRetestWorkflowId = (id: string) => `retest-${id}`;

export class Retest extends TenantModel {
  static override tableName = 'retests';

  declare issueId: string;
  declare stillExists: boolean | null;
  declare confidence: RetestView['confidence'];
  declare evidence: string | null;
  declare recommendation: string | null;
  declare error: string | null;
  declare startedAt: string | null;
  declare completedAt: string | null;

  getStatus(): RetestStatus {
    if (!this.completedAt) return this.startedAt ? 'in-progress' : 'queued';
    if (this.error !== null || this.stillExists === null) return 'error';
    return this.stillExists ? 'still-vulnerable' : 'fixed';
  }

  toView(): RetestView {
    const { id, issueId, stillExists, confidence, evidence, recommendation, error, startedAt, completedAt } = this;
    const result = { status: this.getStatus(), stillExists, confidence, evidence, recommendation, error };
    return { id, issueId, ...result, queuedAt: this.createdAt, startedAt, completedAt };
  }
}
