import type { BaselineExchange } from '../contracts/assist.ts';
import type { EngineApi } from '../contracts/engine.ts';
import { isReachGap, type PromptContext } from './prompt-context.ts';

const MAX_REJECTED_REQUESTS = 20;

/** Repeats the baselines that the application rejected, riskiest first, because a run stores no response. */
export async function fetchRejectedRequests(
  engine: Pick<EngineApi, 'sendBaseline'>,
  endpoints: PromptContext['endpoints'],
): Promise<BaselineExchange[]> {
  const rejectedEndpoints = endpoints
    .filter(({ isTested, gaps }) => !isTested && gaps.some(isReachGap))
    .slice(0, MAX_REJECTED_REQUESTS);
  const exchanges = await Array.fromAsync(rejectedEndpoints, ({ spec }) => engine.sendBaseline({ endpoint: spec }));
  return exchanges.filter((exchange) => exchange !== null);
}
