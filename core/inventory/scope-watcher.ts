import type { Scope } from '../../contracts/scope.ts';
import type { Core } from '../platform/core.ts';
import { runPreparedQuery } from '../platform/db/prepared.ts';
import { ClientError } from '../platform/errors.ts';
import { type AppScope, loadAppScope, ScopeRevokedError } from './scope.ts';

export const MAX_SCOPE_AGE_MS = 1000;

/**
 * Returns a hash of the rows from which the scope is built, and those of the domain ids `$2` that still exist. Returns
 * no row if the app was deleted.
 */
const SCOPE_VERSION_SQL = `
  select md5(concat_ws('|', a::text, w.allowed_cidrs::text,
           (select string_agg(d::text, ',' order by d.id) from domains d where d.id = any($2::uuid[])),
           (select sum(hashtextextended(row(e.origin, e.method, e.path, e.excluded_from_scan, e.owner_effect)::text, 0))
              from endpoints e where e.application_id = a.id))) as version,
         array(select id::text from domains where id = any($2::uuid[])) as "domainIds"
    from apps a join workspaces w on w.id = a.workspace_id
   where a.id = $1`;

/**
 * Returns a function that resolves to the app's scope as it was at most `MAX_SCOPE_AGE_MS` ago, and to the same object
 * while nothing has changed. It rejects with `ScopeRevokedError` once an origin of `initial` may no longer be tested.
 */
export function createScopeWatcher(core: Core, initial: AppScope): () => Promise<Scope> {
  const { app, previewUrl, readOnly } = initial;
  const initialOrigins = initial.scope.origins;
  let loaded: { version: string; scope: Scope } | undefined;
  let latest: { requestedAt: number; scope: Promise<Scope> } | undefined;

  async function reloadScope(): Promise<Scope> {
    const current = await loadAppScope(core, app.workspaceId, app.id, previewUrl, { readOnly }).catch((error) => {
      throw error instanceof ClientError ? new ScopeRevokedError(error.message) : error;
    });
    // A domain that was added since the start is omitted, because this run has not verified it.
    const origins = initialOrigins.map(({ origin }) => {
      const verifiedOrigin = current.scope.origins.find((candidate) => candidate.origin === origin);
      if (!verifiedOrigin) throw new ScopeRevokedError(`${origin} is no longer a domain of "${app.name}"`);
      return verifiedOrigin;
    });
    return { ...current.scope, origins };
  }

  async function refreshScope(): Promise<Scope> {
    const [row] = await runPreparedQuery<{ version: string; domainIds: string[] }>(
      core.db,
      'scope-version',
      SCOPE_VERSION_SQL,
      [app.id, initialOrigins.map(({ domainId }) => domainId)],
    );
    if (!row) throw new ScopeRevokedError(`Application "${app.name}" was deleted`);
    const deletedOrigin = initialOrigins.find(({ domainId }) => !row.domainIds.includes(domainId));
    if (deletedOrigin) throw new ScopeRevokedError(`The domain ${deletedOrigin.origin} was deleted`);
    const result = loaded?.version === row.version ? loaded : { version: row.version, scope: await reloadScope() };
    loaded = result;
    return result.scope;
  }

  return function getScope() {
    const now = performance.now();
    if (!latest || now - latest.requestedAt >= MAX_SCOPE_AGE_MS) latest = { requestedAt: now, scope: refreshScope() };
    return latest.scope;
  };
}
