import { z } from 'zod';
import { Uuid } from '../common.ts';
import { PentestParams } from './pentests.ts';
import { defineRoutes } from './route.ts';
import { IssueRow } from './search.ts';

export const ComparisonQuery = z.object({
  baseId: Uuid.optional().describe('Defaults to the previous completed pentest of one of the same apps'),
});

export const Comparison = z.object({
  baseId: Uuid.nullable().describe('null if there is no earlier pentest'),
  new: z.array(IssueRow).describe('Detected by this pentest, and not by the base'),
  persisting: z.array(IssueRow).describe('Detected by both'),
  absent: z.array(IssueRow).describe('In the base; this pentest tested for it and did not detect it'),
  notRetested: z.array(IssueRow).describe('In the base; this pentest did not test for it'),
});
export type Comparison = z.infer<typeof Comparison>;

export const comparisonRoutes = defineRoutes({
  get: {
    method: 'get',
    path: '/pentests/:pentestId/comparison',
    summary: "Compare a pentest's issues with those of another",
    scope: 'read',
    params: PentestParams,
    query: ComparisonQuery,
    response: Comparison,
  },
});
