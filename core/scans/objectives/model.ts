import type { ObjectiveView } from '../../../contracts/rest/objectives.ts';
import { TenantModel } from '../../platform/db/model.ts';

/** One task of the model in a run. */
export class RunObjective extends TenantModel {
  static override tableName = 'objectives';

  declare pentestId: string;
  declare applicationId: string;
  /** Null when it concerns the whole application. */
  declare endpointId: string | null;
  /** The issue that a fix is for. */
  declare issueId?: string | null;
  declare kind: ObjectiveView['kind'];
  declare text: string;
  declare status: ObjectiveView['status'];
  declare result: string | null;

  toView(): ObjectiveView {
    const { id, applicationId, endpointId, kind, text, status, result } = this;
    return { id, applicationId, endpointId, kind, text, status, result };
  }
}
