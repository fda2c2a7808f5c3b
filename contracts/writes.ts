import { z } from 'zod';
import { CreatedResource, Modification } from './resources.ts';

/** A record that a run created, or may have created, and that has not been removed. */
export const LeftBehindResource = CreatedResource.pick({
  request: true,
  role: true,
  ids: true,
  url: true,
  marker: true,
}).extend({ reason: z.string() });
export type LeftBehindResource = z.infer<typeof LeftBehindResource>;

/** What a run wrote to its targets. `created` equals `removed` plus the length of `leftBehind`. */
export const Writes = z.object({
  accepted: z.int().describe('The number of writes that the application answered with a status below 400'),
  created: z.int(),
  removed: z.int(),
  leftBehind: z.array(LeftBehindResource),
  modified: z.array(Modification),
});
export type Writes = z.infer<typeof Writes>;
