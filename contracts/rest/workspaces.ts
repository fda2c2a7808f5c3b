import { z } from 'zod';
import { Uuid } from '../common.ts';
import { defineRoutes } from './route.ts';

export const WorkspaceRef = z.object({ id: Uuid, name: z.string(), slug: z.string() });
export type WorkspaceRef = z.infer<typeof WorkspaceRef>;

export const workspaceRoutes = defineRoutes({
  validate: {
    method: 'get',
    path: '/auth/validate',
    summary: 'Validate an API key and return its workspace',
    scope: null,
    response: z.object({ workspace: WorkspaceRef }),
  },
});
