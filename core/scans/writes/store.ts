import type { CreatedResource, WriteStore } from '../../../contracts/resources.ts';
import { sanitizeForPostgres, stringifyForPostgres } from '../../../lib/postgres-text.ts';
import type { Masker } from '../../../policy/mask.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { type RunRef, StoredResource } from './model.ts';
import { loadResources, queryRunResources } from './writes.ts';

/** Adds to the stored count with one statement in flight at a time, so that a burst of writes costs few updates. */
function createAcceptedWriteCounter(db: Db, ref: RunRef) {
  let unsavedCount = 0;
  let lastSave = Promise.resolve();

  async function saveCount() {
    const count = unsavedCount;
    if (count === 0) return;
    await db('acceptedWrites')
      .insert({ ...ref, count })
      .onConflict('runId')
      .merge({ count: db.raw('accepted_writes.count + excluded.count') });
    unsavedCount -= count;
  }

  function flush() {
    // After a failure the count stays in `unsavedCount`, and the next call saves it.
    const save = lastSave.then(saveCount);
    lastSave = save.catch(() => {});
    return save;
  }

  return {
    flush,
    increment() {
      unsavedCount++;
      void flush();
    },
  };
}

export interface WriteStoreOptions extends RunRef {
  applicationId: string;
  previewUrl: string | null;
  masker: Masker;
  /** Defaults to the run's resources in this app that have not been removed. */
  resources?: CreatedResource[];
}

/** Opens the store of one sandbox. Await `flush` when the sandbox has ended. */
export async function openWriteStore(
  core: Core,
  { workspaceId, runId, applicationId, previewUrl, masker, resources }: WriteStoreOptions,
): Promise<WriteStore & { flush(): Promise<void> }> {
  const { db, vault } = core;
  const ref = { workspaceId, runId };
  const counter = createAcceptedWriteCounter(db, ref);
  const unremovedQuery = queryRunResources(db, ref).where({ applicationId }).whereNot({ status: 'removed' });
  return {
    resources: resources ?? (await loadResources(core, unremovedQuery)),

    async saveResource(resource) {
      const { id, status, reason, request, role, ids, url, marker } = resource;
      await db('createdResources')
        .insert({
          ...ref,
          id,
          applicationId,
          previewUrl,
          status,
          reason: reason ? sanitizeForPostgres(masker.mask(reason)) : null,
          summary: stringifyForPostgres({ ...masker.maskDeep({ request, ids, url, marker }), role }),
          sealedResource: vault.seal(resource, id),
        })
        // `runId` is not merged, so a resource that a later run removes stays with the run that created it.
        .onConflict('id')
        .merge(['status', 'reason', 'summary', 'sealedResource'])
        .where('createdResources.workspaceId', workspaceId)
        .whereNot('createdResources.status', 'removed');
    },

    discardResource: (id) => StoredResource.forWorkspace(db, workspaceId).deleteById(id).execute(),

    countAcceptedWrite: counter.increment,
    flush: counter.flush,
  };
}
