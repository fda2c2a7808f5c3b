import { z } from 'zod';
import type { ProofGuide } from '../contracts/assist.ts';
import { runConversation } from './conversation.ts';
import { BASE_INSTRUCTIONS, buildTestingInstructions, describeApp, type PromptContext } from './prompt-context.ts';
import type { LlmContext, LlmTool } from './task.ts';

const PLANNING_INSTRUCTIONS = `${BASE_INSTRUCTIONS}

Built-in checks have probed each input of the tested endpoints. They need a request that the application accepts, so your main task is to reach what they could not. Write objectives of these kinds, in this order:
1. Untested endpoints: work out a valid request from the gap's cause, the rejected request's response and the schema's constraints. Leave out those that a safety rule or the owner excludes.
2. Missed endpoints: routes that the pages, scripts, responses, source or the pattern of the known routes suggest, and that are not listed.
3. Business logic: flows of several steps, one role reaching another's objects or functions, and business rules.
4. A proven issue that the knowledge or the source suggests is intended or harmless, to be checked and disputed.
Each objective is a concrete task that fits in a few steps, and may name several related endpoints. Concentrate on the change under test if there is one. An empty list is a valid plan.`;

const ObjectivePlan = z.object({
  objectives: z.array(
    z.object({
      text: z.string().min(1).max(1000),
      endpoint: z
        .string()
        .nullish()
        .describe('"METHOD /path" as listed; leave out for an objective about the whole application'),
    }),
  ),
});

export function planObjectives(
  llmContext: LlmContext,
  promptContext: PromptContext,
  maxObjectives: number,
  tools: Record<string, LlmTool>,
) {
  return runConversation(llmContext, {
    instructions: PLANNING_INSTRUCTIONS,
    prompt: `${describeApp(promptContext, llmContext.redact)}# Your task\nWrite at most ${maxObjectives} objectives.`,
    tools,
    finish: { description: 'Hand in the plan.', input: ObjectivePlan },
  });
}

const ObjectiveResult = z.object({
  summary: z.string().max(2000).describe('What you tried and what came of it'),
  learned: z
    .string()
    .max(1000)
    .nullish()
    .describe('A lasting fact about how the application works that would save a later run time'),
});

export function runObjective(
  llmContext: LlmContext,
  promptContext: PromptContext,
  guide: ProofGuide,
  objective: string,
  tools: Record<string, LlmTool>,
) {
  return runConversation(llmContext, {
    instructions: buildTestingInstructions(guide),
    prompt: `${describeApp(promptContext, llmContext.redact)}# Your objective\n${objective}`,
    tools,
    finish: { description: 'End this objective.', input: ObjectiveResult },
  });
}
