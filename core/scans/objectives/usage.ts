import type { ModelSettings, ModelUsage, UsageMeter } from '../../../contracts/model.ts';
import type { Db } from '../../platform/db/connect.ts';

const queryModelUsage = (db: Db, pentestId: string) => db('modelUsages').where({ pentestId });

export const getModelUsage = async (db: Db, pentestId: string): Promise<ModelUsage | null> =>
  (await queryModelUsage(db, pentestId).first(
    'model',
    'steps',
    'inputTokens',
    'cachedTokens',
    'outputTokens',
    'estimated',
  )) ?? null;

/**
 * Opens a run's model budget. Each step is reserved in one statement before it runs, so the limits apply across apps
 * and workers. The reservation of a crashed worker is not released.
 */
export async function openModelBudget(db: Db, pentestId: string, { provider, name, perRun }: ModelSettings) {
  const [{ milliseconds }] = await db('modelUsages')
    .insert({ pentestId, model: `${provider}:${name}` })
    .onConflict('pentestId')
    .merge()
    .returning('milliseconds');

  const meter: UsageMeter = {
    reserve: async (tokens) =>
      (await queryModelUsage(db, pentestId)
        .where('steps', '<', perRun.steps)
        .whereRaw('input_tokens + output_tokens + reserved_tokens + ? <= ?', [tokens, perRun.tokens])
        .increment({ steps: 1, reservedTokens: tokens })) > 0,
    settle: (reserved, { estimated, ...tokens }) =>
      queryModelUsage(db, pentestId)
        .increment({ ...tokens, reservedTokens: -reserved })
        .update({ estimated: db.raw('estimated or ?', [estimated]) }),
  };
  return {
    meter,
    deadline: new Date(Date.now() + perRun.seconds * 1000 - milliseconds),
    addTime: (elapsedMs: number) => queryModelUsage(db, pentestId).increment('milliseconds', Math.round(elapsedMs)),
  };
}
