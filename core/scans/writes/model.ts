import type { CreatedResource, Modification } from '../../../contracts/resources.ts';
import type { LeftBehindResource } from '../../../contracts/writes.ts';
import { TenantModel } from '../../platform/db/model.ts';

/** The statuses of a resource that a clean-up step still has to process. */
export const OUTSTANDING_STATUSES: CreatedResource['status'][] = ['pending', 'created'];

/** `runId` is the id of a pentest, retest, discovery or sign-in test. */
export interface RunRef {
  workspaceId: string;
  runId: string;
}

export class StoredResource extends TenantModel {
  static override tableName = 'createdResources';
  static override jsonAttributes = ['summary'];

  declare applicationId: string;
  /** The run that created it. */
  declare runId: string;
  /** The preview origin that the run tested instead of the app's origins. */
  declare previewUrl: string | null;
  declare status: CreatedResource['status'];
  /** Why it has not been removed. */
  declare reason: string | null;
  /** The fields that are displayed, with secrets masked. */
  declare summary: Omit<LeftBehindResource, 'reason'>;
  /** The unmasked `CreatedResource`, whose URLs may contain a token. Null for a row that was migrated. */
  declare sealedResource: string | null;
}

export class StoredModification extends TenantModel {
  static override tableName = 'modifications';
  static override jsonAttributes = ['modification'];

  declare runId: string;
  declare modification: Modification;
}
