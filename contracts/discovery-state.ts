import { z } from 'zod';

export const MAX_FRONTIER_LINKS = 10_000;
export const MAX_STATE_DIGESTS = 100_000;

/** A URL that a discovery found and had no time to read. */
export const FrontierLink = z.object({
  url: z.string().max(2000),
  /** Empty for anonymous. */
  roleName: z.string().max(200),
  reachedByRole: z.boolean(),
  speculative: z.boolean().optional(),
  isPageRoute: z.boolean().optional(),
  label: z.string().max(300).optional(),
});
export type FrontierLink = z.infer<typeof FrontierLink>;

const Digests = z.array(z.string().max(20)).max(MAX_STATE_DIGESTS);

/** What one discovery of an app leaves for the next. */
export const DiscoveryState = z.object({
  /** The digests of the browser views that revealed nothing, with the time at which each was rendered. */
  idleViews: z.array(z.tuple([z.string().max(20), z.number()])).max(MAX_STATE_DIGESTS),
  /** After a timeout: the unread URLs, which the next discovery reads first. */
  frontier: z.array(FrontierLink).max(MAX_FRONTIER_LINKS),
  /** After a timeout: the digests of the finished jobs, which the next discovery repeats last. */
  finishedJobs: Digests,
});
export type DiscoveryState = z.infer<typeof DiscoveryState>;

export const INITIAL_DISCOVERY_STATE: DiscoveryState = { idleViews: [], frontier: [], finishedJobs: [] };
