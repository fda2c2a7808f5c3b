import { hash } from 'node:crypto';
import { raw } from 'objection';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import { createBadRequestError } from '../platform/errors.ts';
import { getApp } from './apps/apps.ts';
import { saveEndpoints } from './endpoints/app-endpoints.ts';
import { listAppDomains } from './scope.ts';

/** Used while the app has no domain. Endpoint rows never store the primary origin. */
const PLACEHOLDER_ORIGIN = 'https://app.invalid';

const MAX_SCHEMA_DIGESTS = 100;
const MAX_SKIPPED_OPERATIONS = 1000;

export async function importEndpoints({ db, threads }: Core, actor: Actor, applicationId: string, file: Uint8Array) {
  const app = await getApp(db, actor.workspace.id, applicationId);
  const origin = (await listAppDomains(db, app))[0]?.url ?? PLACEHOLDER_ORIGIN;
  const schema = await threads.run(app.workspaceId, 'readSchema', { file, origin });
  if ('problem' in schema) throw createBadRequestError(schema.problem);
  const { endpoints, skipped } = schema;
  return db.transaction(async (trx) => {
    const imported = (await saveEndpoints(trx, app, origin, endpoints)).length;
    const digest = hash('sha256', file);
    const { skippedOperations } = await app.$query(trx).select('skippedOperations').forNoKeyUpdate();
    const replacedItems = new Set([
      ...skipped.map(({ item }) => item),
      ...endpoints.map(({ method, path }) => `${method} ${path}`),
    ]);
    const earlierOperations = skippedOperations.filter(({ item }) => !replacedItems.has(item));
    await app.$query(trx).patch({
      skippedOperations: [...skipped, ...earlierOperations].slice(0, MAX_SKIPPED_OPERATIONS),
      schemaDigests: raw(`(?::text || array_remove(schema_digests, ?))[1:${MAX_SCHEMA_DIGESTS}]`, digest, digest),
    });
    await recordAuditEntry(trx, actor, 'app.schema_imported', app.toAuditSubject(), {
      imported,
      skipped: skipped.length,
    });
    return { imported, skipped };
  });
}
