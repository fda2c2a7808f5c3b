import { availableParallelism } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Piscina } from 'piscina';
import type { RenderRequest } from '../../contracts/report.ts';
import type { ImportResult } from '../../importers/index.ts';
import { ClientError } from './errors.ts';

/** The functions that the jobs file exports. */
export interface Jobs {
  readSchema(input: { file: Uint8Array; origin: string }): Promise<ImportResult | { problem: string }>;
  renderReport(input: RenderRequest): Promise<{ contentType: string; body: Uint8Array }>;
}

const MAX_PENDING_JOBS = 20;

async function openPool(jobsFile: string) {
  const { Piscina } = await import('piscina');
  return new Piscina({
    filename: jobsFile,
    minThreads: 0,
    maxThreads: Math.min(Math.max(availableParallelism() - 1, 2), 4),
    idleTimeout: 60_000,
    recordTiming: false,
  });
}

/** Runs work that takes seconds of processor time off the event loop, which every workspace shares. */
export function createThreadPool(jobsFile: string) {
  let pool: Promise<Piscina> | undefined;
  // Each workspace runs one job at a time, so that it cannot starve other workspaces.
  const workspaceQueues = new Map<string, LimitFunction>();
  return {
    async run<Name extends keyof Jobs>(workspaceId: string, name: Name, input: Parameters<Jobs[Name]>[0]) {
      const queue = workspaceQueues.get(workspaceId) ?? pLimit(1);
      if (queue.pendingCount >= MAX_PENDING_JOBS)
        throw new ClientError(
          429,
          `${MAX_PENDING_JOBS} imports and reports of this workspace are waiting; try again shortly`,
        );
      workspaceQueues.set(workspaceId, queue);
      return queue(async (): Promise<Awaited<ReturnType<Jobs[Name]>>> => {
        pool ??= openPool(jobsFile);
        try {
          return await (await pool).run(input, { name });
        } finally {
          if (!queue.pendingCount) workspaceQueues.delete(workspaceId);
        }
      });
    },
    close: async () => (await pool)?.destroy(),
  };
}
export type ThreadPool = ReturnType<typeof createThreadPool>;
