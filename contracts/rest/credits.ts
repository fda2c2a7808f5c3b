import { z } from 'zod';
import { defineRoutes } from './route.ts';

export const Credits = z.object({
  metered: z.boolean(),
  /** Null while the workspace is unmetered. */
  balance: z.int().nullable(),
});
export type Credits = z.infer<typeof Credits>;

export const creditRoutes = defineRoutes({
  get: { method: 'get', path: '/credits', summary: 'Get the credit balance', scope: 'read', response: Credits },
});
