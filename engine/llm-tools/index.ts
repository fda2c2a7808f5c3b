import { z } from 'zod';
import type { AssistApi, ReportedFindings, TemplateResult } from '../../contracts/assist.ts';
import type { TestResult } from '../../contracts/engine.ts';
import type { Finding } from '../../contracts/finding.ts';
import type { Browser } from '../client/browser/index.ts';
import { RequestNotSentError, type TargetClient } from '../client/client.ts';
import { ProofRejectedError } from '../proof/assertion.ts';
import { ASSERTIONS } from '../proof/assertions/index.ts';
import { BUSINESS_RULE_METADATA } from '../proof/assertions/needs-judgement.ts';
import { reducePrivileges } from '../proof/least-privilege.ts';
import { MissingCaptureError } from '../proof/replay.ts';
import { verifyProof } from '../proof/verify.ts';
import type { Check } from '../scanner/check.ts';
import { buildFinding } from '../scanner/finding.ts';
import { type RunnerOptions, sendBaseline } from './baseline.ts';
import { browsePage } from './browse.ts';
import { formatStepResult, sendModelSteps } from './exchange.ts';
import { resolveFindingLocation } from './finding-location.ts';
import { describeInputReactions } from './input-reactions.ts';
import { validateModelSteps } from './step-validation.ts';
import { buildRegisteredEndpoint } from './template-builder.ts';

interface AssistOptions {
  client: TargetClient;
  browser: Browser;
  enabledChecks: Check[];
  getRunnerOptions(targetId: string | null): RunnerOptions;
  testTarget(request: Parameters<AssistApi['runChecks']>[0], options: RunnerOptions): Promise<TestResult>;
}

const MAX_REJECTIONS_SHOWN = 10;

/**
 * Converts a denied request or rejected proof into a result for the model. Any other error is an internal one and is
 * rethrown.
 */
async function catchDenial<Result>(
  operation: () => Promise<Result>,
  onDenied: (reason: string) => Result,
): Promise<Result> {
  try {
    return await operation();
  } catch (error) {
    if (
      error instanceof ProofRejectedError ||
      error instanceof RequestNotSentError ||
      error instanceof MissingCaptureError
    )
      return onDenied(error.message);
    throw error;
  }
}

const toDeniedResult = (reason: string) => ({ refused: reason });
const toNoFindingResult = (reason: string): ReportedFindings => ({ findings: [], reasons: [reason] });
const summarizeFinding = ({ name, status }: Finding) => ({ name, status });

/** The engine's side of a model's tools: the same client, checks and verifier that the built-in tests use. */
export const createAssistant = ({
  client,
  browser,
  getRunnerOptions,
  testTarget,
  enabledChecks,
}: AssistOptions): AssistApi => ({
  getProofGuide: async () => ({
    checks: enabledChecks.filter(({ scope }) => scope !== 'site').map(({ id, title }) => ({ id, title })),
    assertions: ASSERTIONS.filter(({ isBuiltInOnly }) => !isBuiltInOnly).map(({ schema }) => {
      const { properties, required } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
      return JSON.parse(JSON.stringify({ properties, required }));
    }),
  }),

  async sendBaseline({ endpoint }) {
    const options = getRunnerOptions(null);
    const { exchange } = await sendBaseline(endpoint, options);
    await options.resources.cleaner.removeForTarget(undefined);
    return exchange ?? null;
  },

  exchange: ({ targetId, steps }) =>
    catchDenial(
      async () => {
        validateModelSteps(steps, client);
        return sendModelSteps(steps, client, getRunnerOptions(targetId).replay);
      },
      (refused) => ({ responses: [], refused }),
    ),

  browse: (request) => catchDenial(async () => browsePage({ client, browser }, request), toDeniedResult),

  buildTemplate: ({ targetId, ...request }) =>
    catchDenial<TemplateResult>(async () => {
      validateModelSteps(request.steps, client);
      const options = getRunnerOptions(targetId);
      const endpoint = buildRegisteredEndpoint(request, options.surface);
      const { rejection, exchange } = await sendBaseline(endpoint, options);
      return rejection ? { refused: rejection, response: exchange?.response } : { endpoint };
    }, toDeniedResult),

  async runChecks(request) {
    const options = getRunnerOptions(request.targetId);
    const findings: Finding[] = [];
    const rejections = new Set<string>();
    const result = await testTarget(request, {
      ...options,
      reportFinding(finding) {
        findings.push(finding);
        return options.reportFinding(finding);
      },
      log(level, message) {
        if (message.includes(': proof rejected: ')) rejections.add(message);
        return options.log(level, message);
      },
    });
    const reactions = findings.length === 0 ? await describeInputReactions(request.endpoint, options) : [];
    await options.resources.cleaner.removeForTarget(request.targetId);
    return {
      result,
      checkIds: request.objectives.map(({ checkId }) => checkId),
      findings: findings.map(summarizeFinding),
      reasons: [...reactions, ...rejections.values().take(MAX_REJECTIONS_SHOWN)],
    };
  },

  propose: ({ targetId, steps, assertion, input }) =>
    catchDenial(async () => {
      validateModelSteps(steps, client);
      const kind = 'kind' in assertion ? assertion.kind : undefined;
      if (ASSERTIONS.some(({ schema, isBuiltInOnly }) => isBuiltInOnly && schema.shape.kind.value === kind))
        return toNoFindingResult(`Only a built-in check may use the assertion "${kind}"`);
      const options = getRunnerOptions(targetId);
      const verdict = await verifyProof({ steps, assertion }, options);
      if (!verdict.passed)
        return { ...toNoFindingResult(verdict.reason), responses: verdict.results.map(formatStepResult) };
      const checkMetadata = [...enabledChecks, BUSINESS_RULE_METADATA].find(({ id }) => id === verdict.flawClass);
      if (!checkMetadata)
        return toNoFindingResult(`The vulnerability class "${verdict.flawClass}" is unknown or disabled`);
      const finding = buildFinding(
        checkMetadata,
        await reducePrivileges(verdict, options),
        resolveFindingLocation(verdict.proof, input, options.surface),
      );
      await options.reportFinding(finding);
      return { findings: [summarizeFinding(finding)], reasons: [] };
    }, toNoFindingResult),
});
