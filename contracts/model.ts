import { z } from 'zod';

/** A run's LLM usage. */
export const ModelUsage = z.object({
  model: z.string(),
  steps: z.int(),
  inputTokens: z.int(),
  /** The part of `inputTokens` that the provider read from its cache. */
  cachedTokens: z.int(),
  outputTokens: z.int(),
  /** True when Assay estimated some of the counts, because the provider reported none. */
  estimated: z.boolean(),
});
export type ModelUsage = z.infer<typeof ModelUsage>;

export type TokenUsage = Omit<ModelUsage, 'model' | 'steps'>;

export interface ModelLimits {
  steps: number;
  tokens: number;
  seconds: number;
}

export interface ModelSettings {
  provider: 'anthropic' | 'openai' | 'openai-compatible';
  name: string;
  baseUrl?: string;
  apiKey?: string;
  maxObjectives: number;
  perObjective: ModelLimits;
  perRun: ModelLimits;
}

/** Enforces a run's LLM limits across all its apps and workers. */
export interface UsageMeter {
  /** Reserves one step and its maximum cost in `tokens`. Returns false if that would exceed a limit. */
  reserve(tokens: number): Promise<boolean>;
  /** Replaces a reservation of `reservedTokens` with the step's actual `usage`. */
  settle(reservedTokens: number, usage: TokenUsage): Promise<unknown>;
}
