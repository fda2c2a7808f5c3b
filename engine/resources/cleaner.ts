import pLimit from 'p-limit';
import type { HostApi } from '../../contracts/engine.ts';
import type { CreatedResource } from '../../contracts/resources.ts';
import { RequestNotSentError, type SendOptions } from '../client/client.ts';
import type { ResourceContext } from './context.ts';
import { locateResource } from './locate.ts';
import { createRemoval } from './remove.ts';

/** The newest records of an endpoint stay, because a check may still read them. */
const KEPT_RECORDS = 3;
/** After this many failures in a row, an endpoint's records are not tried one by one any more. */
const MAX_FAILED_REMOVALS = 2;
const CLEAN_UP_CONCURRENCY = 4;

const NOT_IDENTIFIED = 'The application stored it, and no page gave it an identifier';
const NOT_REMOVABLE = 'No role has a route or control that removes it';

interface LiveResource {
  resource: CreatedResource;
  /** The endpoint and role that created it. */
  creatorKey: string;
  targetId: string | undefined;
  /** Whether other requests address it, so that it must stay until its target ends. */
  isPinned: boolean;
  /** Whether the test of a delete route was answered as if it had removed the record. */
  wasRemoved?: boolean;
}

/** Removes the records that the run created, children first, and reports the result for each. */
export function createResourceCleaner(context: ResourceContext, host: Pick<HostApi, 'updateResource'>) {
  const { client } = context;
  const liveResources = new Map<string, LiveResource>();
  /** Records that only the removal of their parent can remove, by the parent's `id`. */
  const containedResources = new Map<string, CreatedResource[]>();
  /** For each creator, the role that last removed one of its records. */
  const removingRoles = new Map<string, string | null>();
  const topLevelCreators = new Set<string>();
  const failureCounts = new Map<string, number>();

  async function removeAsAnyRole({ resource, creatorKey, targetId, wasRemoved }: LiveResource): Promise<boolean> {
    const privilegedRoles = client.roles.filter(({ privileged }) => privileged).map(({ name }) => name);
    const createRoleRemoval = (role: string | null) =>
      createRemoval(context, resource, { role, purpose: 'check', targetId, speculative: true });
    if (wasRemoved && (await createRoleRemoval(resource.role).isGone(true))) return true;
    const knownRoles = removingRoles.has(creatorKey) ? [removingRoles.get(creatorKey) ?? null] : [];
    for (const role of new Set([...knownRoles, resource.role, ...privilegedRoles])) {
      if (await createRoleRemoval(role).remove()) {
        removingRoles.set(creatorKey, role);
        return true;
      }
      // A probe may have removed it already.
      if (role === resource.role && (await createRoleRemoval(role).isGone())) return true;
    }
    return false;
  }

  async function reportResult(resource: CreatedResource, reason: string | undefined, targetId: string | undefined) {
    await host.updateResource({ id: resource.id, status: reason ? 'left-behind' : 'removed', reason });
    for (const child of containedResources.get(resource.id) ?? []) {
      const removal = createRemoval(context, child, {
        role: child.role,
        purpose: 'check',
        targetId,
        speculative: true,
      });
      const isGone = !reason && (child.url === null || (await removal.isGone().catch(() => false)));
      await reportResult(child, isGone ? undefined : (reason ?? NOT_REMOVABLE), targetId);
    }
    containedResources.delete(resource.id);
  }

  /** Leaves the resource as it is stored if a request fails, so that the run's clean-up step tries it again. */
  async function removeResource(live: LiveResource, isFinal = false) {
    const { resource, creatorKey, targetId } = live;
    if (!liveResources.delete(resource.id)) return;
    for (const child of liveResources
      .values()
      .filter((other) => other.resource.parentId === resource.id)
      .toArray())
      await removeResource(child, isFinal);
    const isIdentified = resource.status !== 'pending';
    const isWorthTrying = isIdentified && (failureCounts.get(creatorKey) ?? 0) < MAX_FAILED_REMOVALS;
    try {
      if (isWorthTrying && (await removeAsAnyRole(live))) {
        failureCounts.delete(creatorKey);
        return await reportResult(resource, undefined, targetId);
      }
    } catch (error) {
      if (!(error instanceof RequestNotSentError)) throw error;
      if (isFinal) await reportResult(resource, error.message, targetId);
      return;
    }
    failureCounts.set(creatorKey, (failureCounts.get(creatorKey) ?? 0) + 1);
    if (resource.parentId) containedResources.getOrInsert(resource.parentId, []).push(resource);
    else await reportResult(resource, isIdentified ? NOT_REMOVABLE : NOT_IDENTIFIED, targetId);
  }

  const listLive = (isMatch: (live: LiveResource) => boolean) => liveResources.values().filter(isMatch).toArray();

  return {
    /** How many records of this creator have no parent and will stay. */
    countUnremovable(creatorKey: string): number {
      const failureCount = failureCounts.get(creatorKey) ?? 0;
      if (failureCount === 0 || !topLevelCreators.has(creatorKey)) return 0;
      return failureCount + listLive((live) => live.creatorKey === creatorKey).length;
    },

    /** Whether records of this creator were stored without an identifier. */
    hasUnidentified: (creatorKey: string) => failureCounts.has(creatorKey),

    /** Tracks a new record, and removes the older ones of the same creator. */
    async addResource(resource: CreatedResource, creatorKey: string, { targetId }: SendOptions) {
      const live = { resource, creatorKey, targetId, isPinned: false };
      liveResources.set(resource.id, live);
      if (!resource.parentId) topLevelCreators.add(creatorKey);
      if (resource.status === 'pending') return removeResource(live);
      const isOlder = (other: LiveResource) =>
        other.creatorKey === creatorKey && other.targetId === targetId && !other.isPinned;
      for (const older of listLive(isOlder).slice(0, -KEPT_RECORDS)) await removeResource(older);
    },

    /** Removes a record at once. Returns false if it stays behind, as others of its kind then will. */
    async removeNow({ id, parentId }: CreatedResource): Promise<boolean> {
      if (parentId) return true;
      const live = liveResources.get(id);
      if (live) await removeResource(live);
      return live !== undefined && !failureCounts.has(live.creatorKey);
    },

    /** Removes a record at once, also one that its parent's removal would take with it. */
    async removeRecord(id: string) {
      const live = liveResources.get(id);
      if (live) await removeResource(live);
    },

    recordRemoval(id: string) {
      Object.assign(liveResources.get(id) ?? {}, { wasRemoved: true });
    },

    /** Keeps a resource until its target's tests have ended. */
    pinResource(id: string) {
      Object.assign(liveResources.get(id) ?? {}, { isPinned: true });
    },

    /** Removes what the tests of one target created, newest first. */
    async removeForTarget(targetId: string | undefined) {
      for (const live of listLive((other) => other.targetId === targetId).reverse()) await removeResource(live);
    },

    /** Removes resources that were stored by another sandbox, or whose removal failed. */
    async removeStored(stored: CreatedResource[]) {
      const storedIds = new Set(stored.map(({ id }) => id));
      await pLimit(CLEAN_UP_CONCURRENCY).map(stored, async (resource) => {
        const options = { role: resource.role, purpose: 'check' } as const;
        const located =
          resource.status === 'pending' && resource.marker
            ? await locateResource(context, resource, options)
            : { resource, isListed: true };
        // The request of a pending resource may never have been sent.
        if (located.resource.status === 'pending' && !located.isListed && resource.listUrls.length > 0)
          return host.updateResource({ id: resource.id, status: 'discarded' });
        const parentId = storedIds.has(resource.parentId ?? '') ? resource.parentId : null;
        liveResources.set(resource.id, {
          resource: { ...located.resource, parentId },
          creatorKey: resource.id,
          targetId: undefined,
          isPinned: true,
        });
      });
      const roots = listLive(({ resource }) => storedIds.has(resource.id) && !resource.parentId);
      await pLimit(CLEAN_UP_CONCURRENCY).map(roots, (live) => removeResource(live, true));
    },
  };
}
