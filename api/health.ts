import { Router } from 'express';
import type { Core } from '../core/platform/core.ts';

const TIMEOUT_MS = 2000;

export function createHealthRouter({ db, temporal }: Core): Router {
  const checks = {
    PostgreSQL: () => db.raw('select 1').timeout(TIMEOUT_MS),
    Temporal: () => temporal.withDeadline(Date.now() + TIMEOUT_MS, () => temporal.workflowService.getSystemInfo({})),
  };
  return Router()
    .get('/live', (_request, response) => void response.json({ status: 'ok' }))
    .get('/ready', async (_request, response) => {
      const results = await Promise.allSettled(Object.values(checks).map((check) => check()));
      const unreachableServices = Object.keys(checks).filter((_name, index) => results[index]?.status === 'rejected');
      if (unreachableServices.length)
        response.status(503).json({ error: `Not reachable: ${unreachableServices.join(', ')}` });
      else response.json({ status: 'ok' });
    });
}
