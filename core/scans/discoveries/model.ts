import type { CoverageGap } from '../../../contracts/coverage.ts';
import type { DiscoveryView } from '../../../contracts/rest/discoveries.ts';
import type { RunStatus } from '../../../contracts/rest/pentests.ts';
import { TenantModel } from '../../platform/db/model.ts';

export const getDiscoveryWorkflowId = (id: string) => `discovery-${id}`;

export class Discovery extends TenantModel {
  static override tableName = 'discoveries';
  static override jsonAttributes = ['notTested', 'sourceGaps'];

  declare applicationId: string | null;
  /** Set when it covers every app of a repository. */
  declare repositoryId: string | null;
  /** True for a dry run, which sends no write in any environment. */
  declare readOnly: boolean;
  declare status: RunStatus;
  declare endpointsFound: number;
  declare notTested: CoverageGap[];
  declare sourceGaps: CoverageGap[];
  declare errorMessage: string | null;
  declare startedAt: string | null;
  declare completedAt: string | null;

  toView(): DiscoveryView {
    const { id, status, applicationId, endpointsFound, errorMessage, startedAt, completedAt } = this;
    const notTested = [...this.sourceGaps, ...this.notTested];
    return { id, status, applicationId, endpointsFound, notTested, errorMessage, startedAt, completedAt };
  }
}
