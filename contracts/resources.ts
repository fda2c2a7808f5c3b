import { z } from 'zod';

/** A record that a run created on the target, or may have created. */
export const CreatedResource = z.object({
  /** A UUID, assigned by the gateway before it sends the creating request. */
  id: z.string(),
  /** `METHOD url` of the creating request. */
  request: z.string(),
  role: z.string().nullable(),
  /**
   * `pending`: the request was sent, and the record has not been identified yet. `created`: it was read back.
   * `removed`: it was read back as gone. `left-behind`: it could not be found or removed, for `reason`.
   */
  status: z.enum(['pending', 'created', 'removed', 'left-behind']),
  reason: z.string().optional(),
  /** The marker that the record holds in a text field. */
  marker: z.string().nullable(),
  /** The URL at which the record is shown, once that is known. */
  url: z.string().nullable(),
  /** The identifiers that the application gave the record. */
  ids: z.array(z.string()),
  /** The keys by which the gateway recognises a request that addresses the record. */
  ownershipKeys: z.array(z.string()),
  /** The `id` of the created resource that contains this one. */
  parentId: z.string().nullable(),
  /** Pages that list records of its kind. */
  listUrls: z.array(z.string()),
});
export type CreatedResource = z.infer<typeof CreatedResource>;

/** The engine's result for a resource. `discarded`: its request turned out to create nothing. */
export const ResourceUpdate = z.object({
  id: z.string(),
  status: z.enum(['removed', 'left-behind', 'discarded']),
  reason: z.string().max(1000).optional(),
});
export type ResourceUpdate = z.infer<typeof ResourceUpdate>;

/** Data that existed before the run and that a write of the run changed. */
export const Modification = z.object({
  /** `METHOD url` of the write. */
  request: z.string(),
  /** The page that showed the change. */
  url: z.string(),
  /** Whether the earlier values were written back and then read back. */
  restored: z.boolean(),
  reason: z.string(),
});
export type Modification = z.infer<typeof Modification>;

/** Stores what a run writes to the target, so that it survives a crash of the worker. */
export interface WriteStore {
  /** The resources, of any status but `removed`, that earlier sandboxes stored. */
  resources: CreatedResource[];
  /** Inserts the resource, or replaces the one with the same `id`. */
  saveResource(resource: CreatedResource): Promise<unknown>;
  /** Deletes a resource whose request created nothing. */
  discardResource(id: string): Promise<unknown>;
  /** Counts one write that the application answered with a status below 400. */
  countAcceptedWrite(): void;
}
