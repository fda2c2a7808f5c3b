import { z } from 'zod';
import { BrowserAction, type CheckReport } from '../contracts/assist.ts';
import type { EngineApi } from '../contracts/engine.ts';
import { type EndpointSpec, InputRef } from '../contracts/surface.ts';
import { describeGap, formatMethodAndPath } from './prompt-context.ts';
import { formatBrowseResult, formatRejection, formatResponses, MAX_TOTAL_BODY_LENGTH } from './responses.ts';
import { ModelProofStep, RequestStep, Role, toAbsoluteUrl, toProofSteps, UrlOrPath } from './step-schema.ts';
import { defineTool } from './task.ts';

export interface RequestContext {
  engine: EngineApi;
  origin: string;
  /** The target whose log receives the HTTP exchanges. */
  targetId: string | null;
  redact(text: string): string;
}

export interface ToolContext extends RequestContext {
  /** Stores the endpoint's template, and runs the built-in checks on the endpoint as one of the run's targets. */
  testTemplate(endpoint: EndpointSpec): Promise<CheckReport | { refused: string }>;
}

const MAX_FINDINGS_PER_OBJECTIVE = 5;
/** A proof repeats the prerequisites before each of its steps, and has at most 60. */
const MAX_TEMPLATE_STEPS = 5;

const MAX_STEPS = 12;
/** Enough for a token fetch, a write and a read for each of eight samples. */
const MAX_PROOF_STEPS = 24;

const formatCheckReport = (endpoint: EndpointSpec, { findings, checkIds, result, reasons }: CheckReport) =>
  [
    `Registered ${formatMethodAndPath(endpoint)}. Checks: ${checkIds.join(', ') || 'none applies'}`,
    ...findings.map(({ name, status }) => `Filed (${status}): ${name}`),
    ...(findings.length === 0 ? ['No finding.'] : []),
    ...result.notTested.map(describeGap),
    ...reasons,
  ].join('\n');

export const createSendRequestsTool = ({ engine, origin, targetId, redact }: RequestContext) =>
  defineTool({
    description: `Send requests in order, each as a role. Sessions are added for you, and redirects are not followed. The response bodies share ${MAX_TOTAL_BODY_LENGTH} characters.`,
    input: z.object({ steps: z.array(RequestStep).min(1).max(MAX_STEPS) }),
    async run({ steps }) {
      const { responses, refused } = await engine.exchange({ targetId, steps: toProofSteps(steps, origin) });
      return [...(refused ? [`Refused: ${refused}`] : []), ...formatResponses(responses, redact)].join('\n');
    },
  });

/** Creates the model's tools for the running application. Every request goes through the engine and the gateway. */
export function createTargetTools(toolContext: ToolContext) {
  const { engine, origin, targetId, redact } = toolContext;
  let findingCount = 0;
  return {
    send_requests: createSendRequestsTool(toolContext),

    use_browser: defineTool({
      description:
        'Open a page in Chromium as a role, click and type, then see what it shows, and its last 30 calls with their bodies.',
      input: z.object({ role: Role, url: UrlOrPath, actions: z.array(BrowserAction).max(10).optional() }),
      run: async ({ role = null, url, actions = [] }) =>
        formatBrowseResult(await engine.browse({ targetId, role, url: toAbsoluteUrl(url, origin), actions }), redact),
    }),

    register_request: defineTool({
      description: `Store a valid request as a template of its endpoint, for this run and later ones, and run every applicable built-in check on it. The checks probe its path, query, body, headers and cookies, also inside encoded values, and file what they prove. They follow stored values to known pages, so register an unlisted page before the write that feeds it.`,
      input: z.object({
        steps: z
          .array(RequestStep)
          .min(1)
          .max(MAX_TEMPLATE_STEPS)
          .describe(
            'The last step is the request, with ordinary values and no payload. Earlier steps are repeated before each probe, for example to create a parent or to capture a CSRF token. All have the same role',
          ),
        pathTemplate: z
          .string()
          .max(500)
          .regex(/^\/[^?#]*$/, 'must be a path without a query')
          .optional()
          .describe('Such as /lanes/{name}. Needed only if a path parameter of a new endpoint is a word'),
        description: z.string().max(200).describe('What the endpoint does'),
      }),
      async run({ steps, ...request }) {
        const built = await engine.buildTemplate({ ...request, targetId, steps: toProofSteps(steps, origin) });
        if ('refused' in built)
          return formatRejection(`Refused: ${built.refused}`, built.response ? [built.response] : [], redact);
        const report = await toolContext.testTemplate(built.endpoint);
        return 'refused' in report ? `Refused: ${report.refused}` : formatCheckReport(built.endpoint, report);
      },
    }),

    propose_proof: defineTool({
      description: `Hand a proof to the verifier, which replays it from its first step. It becomes an issue only if it passes. An objective may file ${MAX_FINDINGS_PER_OBJECTIVE} proofs.`,
      input: z.object({
        steps: z.array(ModelProofStep).min(1).max(MAX_PROOF_STEPS),
        assertion: z.looseObject({ kind: z.string() }).describe('One of the assertions in your instructions'),
        input: InputRef.optional().describe('The input that is vulnerable, if there is one'),
      }),
      async run({ steps, assertion, input }) {
        if (findingCount >= MAX_FINDINGS_PER_OBJECTIVE)
          return `Not run: an objective may file ${MAX_FINDINGS_PER_OBJECTIVE} proofs. Call finish.`;
        const {
          findings,
          reasons,
          responses = [],
        } = await engine.propose({
          targetId,
          steps: toProofSteps(steps, origin),
          assertion,
          input,
        });
        findingCount += findings.length;
        return findings.length
          ? { filed: findings }
          : formatRejection(`Dropped: ${reasons.join('; ')}`, responses, redact);
      },
    }),
  };
}
