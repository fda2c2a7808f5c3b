import { z } from 'zod';
import { Uuid } from '../common.ts';
import { PentestParams } from './pentests.ts';
import { defineRoutes } from './route.ts';

export const ObjectiveView = z.object({
  id: Uuid,
  applicationId: Uuid,
  endpointId: Uuid.nullable(),
  /** Planning the objectives is itself an objective (`plan`), and so is each fix (`fix`). */
  kind: z.enum(['plan', 'test', 'fix']),
  text: z.string(),
  status: z.enum(['queued', 'completed', 'failed']),
  /** The model's summary, or why it failed. */
  result: z.string().nullable(),
});
export type ObjectiveView = z.infer<typeof ObjectiveView>;

export const objectiveRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/pentests/:pentestId/objectives',
    summary: "List the objectives that a pentest's model generated, and their results",
    scope: 'read',
    params: PentestParams,
    response: z.array(ObjectiveView),
  },
});
