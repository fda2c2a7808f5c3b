import pLimit from 'p-limit';
import type { EngineApi, TestResult } from '../contracts/engine.ts';
import type { EndpointSpec, Objective } from '../contracts/surface.ts';

const MAX_CONCURRENT_TARGETS = 16;

export interface TargetAssignment {
  targetId: string;
  endpoint: EndpointSpec;
  objectives: Objective[];
  repeatsSiteChecks: boolean;
  onStart(): Promise<unknown>;
  onFinish(result: TestResult): Promise<unknown>;
}

/**
 * Tests `assignments` in order, up to `MAX_CONCURRENT_TARGETS` at a time. The first failure cancels those not yet
 * started.
 */
export async function testTargets(engine: EngineApi, assignments: TargetAssignment[]): Promise<void> {
  const limit = pLimit(MAX_CONCURRENT_TARGETS);
  await limit.map(assignments, async ({ onStart, onFinish, ...request }) => {
    try {
      await onStart();
      await onFinish(await engine.test(request));
    } catch (error) {
      limit.clearQueue();
      throw error;
    }
  });
}
