import type { AppConfig, ApplyResult } from '../../contracts/rest/config.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { formatApplyResult } from '../apply/diff.ts';
import { readApplyRequest } from '../apply/request.ts';
import { createApiCaller } from '../ci/client.ts';
import { printLine } from '../terminal.ts';

const RETRY_TIMEOUT_MS = 20_000;

interface ApplyOptions {
  dryRun?: boolean;
  json?: boolean;
  workspace?: string;
}

interface ConfigService {
  applyConfig(request: AppConfig & { dryRun?: boolean }): Promise<ApplyResult>;
  importSchema(applicationId: string, file: Buffer): Promise<{ skipped: { item: string; reason: string }[] }>;
}

/** Uses the REST API if either of its variables is set, and otherwise the database that the operator commands use. */
async function withConfigService(workspace: string | undefined, callback: (service: ConfigService) => Promise<void>) {
  if (process.env.SERVICE_API_URL !== undefined || process.env.SERVICE_API_KEY !== undefined) {
    if (workspace) throw new Error('--workspace cannot be combined with SERVICE_API_KEY, which selects the workspace');
    const callApi = createApiCaller(process.env, new AbortController().signal, 'write');
    return callback({
      applyConfig: (request) => callApi('/config/apply', RETRY_TIMEOUT_MS, request),
      importSchema: (applicationId, file) => callApi(`/apps/${applicationId}/schemas`, RETRY_TIMEOUT_MS, file),
    });
  }
  const [{ withWorkspace }, { applyConfig }, { importEndpoints }] = await Promise.all([
    import('../operator.ts'),
    import('../../core/automation/config/apply.ts'),
    import('../../core/inventory/import.ts'),
  ]);
  return withWorkspace(workspace, (core, actor) =>
    callback({
      applyConfig: (request) => applyConfig(core, actor, request),
      importSchema: (applicationId, file) => importEndpoints(core, actor, applicationId, file),
    }),
  );
}

export async function runApplyCommand(configPath: string, { dryRun, json, workspace }: ApplyOptions): Promise<void> {
  const { config, schemaContents, warnings } = await readApplyRequest(configPath);
  await withConfigService(workspace, async (service) => {
    const result = await service.applyConfig({ ...config, dryRun });
    result.warnings.push(...warnings);
    for (const { type, name } of dryRun ? [] : result.changes) {
      const content = type === 'schema' && schemaContents.get(name);
      if (!content || !result.applicationId) continue;
      const { skipped } = await service.importSchema(result.applicationId, content).catch((error) => {
        throw new Error(`The settings were applied, but importing ${name} failed: ${getErrorMessage(error)}`);
      });
      for (const { item, reason } of skipped) result.warnings.push(`${name}: skipped ${item}: ${reason}`);
    }
    printLine(json ? JSON.stringify(result, null, 2) : formatApplyResult(result).join('\n'));
  });
}
