import { z } from 'zod';
import type { ModelSettings } from '../../contracts/model.ts';

const createLimitSchema = (fallback: number) => z.coerce.number().int().min(1).max(2_000_000_000).default(fallback);

export const ModelEnvironment = z.object({
  SERVICE_MODEL: z
    .string()
    .regex(
      /^(anthropic|openai|openai-compatible):\S+$/,
      'must be anthropic:NAME, openai:NAME or openai-compatible:NAME',
    )
    .optional(),
  SERVICE_MODEL_BASE_URL: z.url({ protocol: /^https?$/ }).optional(),
  SERVICE_MODEL_API_KEY: z.string().trim().optional(),
  SERVICE_MODEL_OBJECTIVES: createLimitSchema(10),
  SERVICE_MODEL_OBJECTIVE_STEPS: createLimitSchema(15),
  SERVICE_MODEL_OBJECTIVE_TOKENS: createLimitSchema(300_000),
  SERVICE_MODEL_OBJECTIVE_SECONDS: createLimitSchema(300),
  SERVICE_MODEL_RUN_STEPS: createLimitSchema(200),
  SERVICE_MODEL_RUN_TOKENS: createLimitSchema(2_000_000),
  SERVICE_MODEL_RUN_SECONDS: createLimitSchema(1800),
});

export function parseModelSettings(env: z.infer<typeof ModelEnvironment>): ModelSettings | undefined {
  if (!env.SERVICE_MODEL) return undefined;
  // A name may hold a colon too, as in qwen3:32b.
  const [provider, ...name] = env.SERVICE_MODEL.split(':');
  return {
    provider: provider as ModelSettings['provider'],
    name: name.join(':'),
    baseUrl: env.SERVICE_MODEL_BASE_URL,
    apiKey: env.SERVICE_MODEL_API_KEY,
    maxObjectives: env.SERVICE_MODEL_OBJECTIVES,
    perObjective: {
      steps: env.SERVICE_MODEL_OBJECTIVE_STEPS,
      tokens: env.SERVICE_MODEL_OBJECTIVE_TOKENS,
      seconds: env.SERVICE_MODEL_OBJECTIVE_SECONDS,
    },
    perRun: {
      steps: env.SERVICE_MODEL_RUN_STEPS,
      tokens: env.SERVICE_MODEL_RUN_TOKENS,
      seconds: env.SERVICE_MODEL_RUN_SECONDS,
    },
  };
}
