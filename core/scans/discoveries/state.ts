import { DiscoveryState, INITIAL_DISCOVERY_STATE } from '../../../contracts/discovery-state.ts';
import type { App } from '../../inventory/apps/model.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';

class StoredDiscoveryState extends TenantModel {
  static override tableName = 'discovery_states';
  static override jsonAttributes = ['state'];

  declare applicationId: string;
  declare state: unknown;
}

/** Returns what the app's last discovery left. The state only saves time, so one that does not parse is dropped. */
export async function getDiscoveryState(db: Db, { id, workspaceId }: App): Promise<DiscoveryState> {
  const stored = await StoredDiscoveryState.forWorkspace(db, workspaceId).findOne({ applicationId: id });
  return DiscoveryState.safeParse(stored?.state).data ?? INITIAL_DISCOVERY_STATE;
}

export async function saveDiscoveryState(db: Db, { id, workspaceId }: App, state: DiscoveryState): Promise<void> {
  await StoredDiscoveryState.query(db)
    .insert({ workspaceId, applicationId: id, state })
    .onConflict('applicationId')
    .merge(['state']);
}
