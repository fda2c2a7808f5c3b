import { z } from 'zod';
import { GAP_CODES, type GapCode } from './gap-codes.ts';

/** Something that a run did not test: an endpoint, a file or a check. */
export const CoverageGap = z.object({
  item: z.string(),
  code: z.enum(Object.keys(GAP_CODES) as GapCode[]),
  cause: z.string(),
  /** The cause and the next step. */
  reason: z.string(),
  /** Set when the gap applies only to these checks. */
  checkIds: z.array(z.string()).optional(),
  /** False when the owner or a safety rule left it out; true when it should have been tested and was not. */
  incomplete: z.boolean(),
});
export type CoverageGap = z.infer<typeof CoverageGap>;

export const Coverage = z.object({
  complete: z.boolean(),
  /** The endpoints whose baseline was accepted and whose checks finished. */
  tested: z.int(),
  /** The endpoints that the run was asked to test. */
  total: z.int(),
  /** All endpoints of the run's apps. */
  known: z.int(),
  notTested: z.array(CoverageGap),
});
export type Coverage = z.infer<typeof Coverage>;
