import { z } from 'zod';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { disputeIssue, findProvenIssue } from '../core/issues/disputes.ts';
import type { Core } from '../core/platform/core.ts';
import { sanitizeForPostgres } from '../lib/postgres-text.ts';
import { fitBodies } from './responses.ts';
import { RequestStep, toProofSteps } from './step-schema.ts';
import type { RequestContext } from './target-tools.ts';
import { defineTool } from './task.ts';

const MAX_TOTAL_EXCERPT_LENGTH = 1500;

const IssueLabel = z.string().max(30).describe('As listed, such as VULN-3');

/** Creates the model's tools for the issues that the run has proven. */
export const createFindingTools = (
  core: Core,
  ref: PentestAppRef,
  { engine, origin, targetId, redact }: RequestContext,
) => ({
  read_finding: defineTool({
    description: 'Read the evidence and the proof of an issue that this run has proven.',
    input: z.object({ issue: IssueLabel }),
    async run({ issue: label }) {
      const issue = await findProvenIssue(core.db, ref, label);
      if (!issue?.proof) return `This run has not proven an issue ${label}`;
      const { name, status, evidence, proof } = issue;
      return { name, status, evidence, assertion: proof.assertion, steps: proof.steps };
    },
  }),

  dispute_finding: defineTool({
    description:
      'Dispute an open issue with requests that show a harmless cause of its evidence. They are replayed and recorded. The issue moves to in-review for a person to decide, and is never closed.',
    input: z.object({
      issue: IssueLabel,
      explanation: z.string().min(20).max(1000).describe('What the responses show, and why the issue is then no flaw'),
      steps: z.array(RequestStep).min(1).max(6).describe("At least one goes to the issue's endpoint"),
    }),
    async run({ issue: label, explanation, steps: modelSteps }) {
      const steps = toProofSteps(modelSteps, origin);
      const { responses, refused } = await engine.exchange({ targetId, steps });
      if (refused) return `Refused: ${refused}`;
      const toStoredText = (text: string) => sanitizeForPostgres(redact(text));
      const excerpts = fitBodies(
        responses.map(({ body }) => body),
        toStoredText,
        MAX_TOTAL_EXCERPT_LENGTH,
      );
      const replay = steps.map((step, index) => ({
        step: { ...step, url: toStoredText(step.url), body: toStoredText(step.body ?? '') },
        status: responses[index]?.status ?? 0,
        excerpt: excerpts[index] ?? '',
      }));
      const rejection = await disputeIssue(core, ref, { label, explanation: toStoredText(explanation), replay });
      return rejection ? `Refused: ${rejection}` : `${label} is now in-review`;
    },
  }),
});
