import type { SourceAnalysis } from '../../../contracts/source.ts';
import type { App } from '../../inventory/apps/model.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';

/** Identifies the source analysis of one app in one pentest or discovery. */
export interface AnalysisRef {
  workspaceId: string;
  applicationId: string;
  runId: string;
}

/** Which source was analysed. */
export interface SourceVersion {
  repositoryId: string;
  commitSha: string | null;
  branch: string | null;
}

export class StoredAnalysis extends TenantModel implements SourceVersion {
  static override tableName = 'sourceAnalyses';
  static override jsonAttributes = ['result'];

  declare applicationId: string;
  declare runId: string;
  declare repositoryId: string;
  declare commitSha: string | null;
  declare branch: string | null;
  declare result: Omit<SourceAnalysis, 'secrets'>;
  declare sealedSecrets: string;
}

/** Undefined when the app had no source in that run. */
export const findAnalysis = (db: Db, { workspaceId, applicationId, runId }: AnalysisRef) =>
  StoredAnalysis.forWorkspace(db, workspaceId).findOne({ applicationId, runId });

/** The secrets in an app's latest source, for a masker: the running application may show them too. */
export async function loadCommittedSecrets({ db, vault }: Core, app: App): Promise<string[]> {
  if (!app.repositoryId) return [];
  const analyses = StoredAnalysis.forWorkspace(db, app.workspaceId).where({ applicationId: app.id });
  const latest = await analyses.orderBy('createdAt', 'desc').first().select('runId', 'sealedSecrets');
  return latest ? vault.open(latest.sealedSecrets, latest.runId) : [];
}

/** An analysis is used only by its own run, and no run lasts this long. */
const RETENTION = '7 days';

export async function saveAnalysis(
  { db, vault }: Core,
  ref: AnalysisRef,
  version: SourceVersion,
  { secrets, ...result }: SourceAnalysis,
): Promise<StoredAnalysis> {
  const { workspaceId, applicationId, runId } = ref;
  await StoredAnalysis.forWorkspace(db, workspaceId)
    .where({ applicationId })
    .whereRaw('created_at < now() - ?::interval', RETENTION)
    .delete();
  const row = { workspaceId, applicationId, runId, ...version, result, sealedSecrets: vault.seal(secrets, runId) };
  return StoredAnalysis.query(db).insert(row).onConflict(['applicationId', 'runId']).merge();
}
