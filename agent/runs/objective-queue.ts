import type { PentestAppRef } from '../../contracts/workflows.ts';
import type { Db } from '../../core/platform/db/connect.ts';
import type { RunObjective } from '../../core/scans/objectives/model.ts';
import { queryAppObjectives } from '../../core/scans/objectives/objectives.ts';
import type { LlmContext, TaskResult } from '../task.ts';

/**
 * The queue of one app's objectives of the given `kinds`. Each result is stored immediately, so an activity retry
 * repeats no finished objective.
 */
export function createObjectiveQueue(db: Db, ref: PentestAppRef, kinds: RunObjective['kind'][]) {
  const queryAll = () => queryAppObjectives(db, ref).whereIn('kind', kinds);
  const queryQueued = () => queryAll().where({ status: 'queued' });
  const markFailed = (result: string, filter = {}) =>
    queryQueued().where(filter).clearOrder().patch({ status: 'failed', result });

  return {
    isNew: async () => !(await queryAll().first()),
    failRemaining: (reason: string) => markFailed(reason),

    /** `processObjective` must mark a successful objective as completed, and may enqueue more. */
    async processAll(
      { log }: Pick<LlmContext, 'log'>,
      addTime: (milliseconds: number) => Promise<unknown>,
      processObjective: (objective: RunObjective) => Promise<TaskResult<unknown>>,
    ) {
      for (let objective = await queryQueued().first(); objective; objective = await queryQueued().first()) {
        const startedAt = performance.now();
        const taskResult = await processObjective(objective);
        await addTime(performance.now() - startedAt);
        if (!('failure' in taskResult)) continue;
        log('warn', 'system', `"${objective.text}" failed: ${taskResult.failure}`);
        await markFailed(taskResult.failure, taskResult.fatal ? {} : { id: objective.id });
      }
    },
  };
}
