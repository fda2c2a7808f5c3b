import type { CoverageGap } from '../../contracts/coverage.ts';
import type { Finding } from '../../contracts/finding.ts';
import { createGap, type GapCode } from '../../contracts/gap-codes.ts';
import { isPrerequisiteStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { RequestNotSentError, type TargetClient } from '../client/client.ts';
import { reducePrivileges } from '../proof/least-privilege.ts';
import { MissingCaptureError, type Replay, type StepResult } from '../proof/replay.ts';
import { verifyProof } from '../proof/verify.ts';
import type { ResourceTracker } from '../resources/tracker.ts';
import { UntestableEndpointError } from './authorized-role.ts';
import type { Check, ProofProposal } from './check.ts';
import { buildFinding } from './finding.ts';
import { runInputChecks } from './input-checks.ts';
import type { OriginContext } from './origin-context.ts';
import type { Target } from './target.ts';
import { createWriteLock } from './write-lock.ts';

export interface CheckRunnerOptions {
  client: TargetClient;
  replay: Replay;
  resources: ResourceTracker;
  origin: string;
  surface: EndpointSpec[];
  memoizePerRun: OriginContext['memoizePerRun'];
  findAdvisories: OriginContext['findAdvisories'];
  stackTraceRequests?: OriginContext['stackTraceRequests'];
  /** The `item` of the coverage gaps that the runner records. */
  item: string;
  reportFinding(finding: Finding): Promise<void>;
  log(level: 'debug' | 'warn' | 'error', message: string): Promise<void>;
}

/** Runs checks sequentially on one endpoint or origin, enforces their request budgets and collects coverage gaps. */
export function createCheckRunner({
  client,
  origin,
  surface,
  item,
  reportFinding,
  log,
  ...options
}: CheckRunnerOptions) {
  const gaps = new Map<string, { code: GapCode; cause: string; checkIds: Set<string> }>();
  let currentCheck: Check | undefined;
  let remainingRequests = Number.POSITIVE_INFINITY;
  let hasFinding = false;
  let hasAbortedCheck = false;

  function recordGap(code: GapCode, cause: string, checkId?: string) {
    const gap = gaps.getOrInsertComputed(`${code} ${cause}`, () => ({ code, cause, checkIds: new Set<string>() }));
    if (checkId) gap.checkIds.add(checkId);
  }

  const getWriteLock = () => options.memoizePerRun('write lock', async () => createWriteLock());

  const replay: Replay = async (steps, values) => {
    if (steps.some(({ method }) => method !== 'GET')) await (await getWriteLock()).waitForAccess(originContext);
    // A prerequisite, or a step that only observes a write, does not count against the check's budget.
    remainingRequests -= steps.filter((step) => !step.observesPrevious && !isPrerequisiteStep(step)).length;
    if (remainingRequests < 0) throw new RequestNotSentError('budget', 'The check exhausted its request budget', true);
    return options.replay(steps, values);
  };

  const originContext: OriginContext = {
    origin,
    surface,
    memoizePerRun: options.memoizePerRun,
    findAdvisories: options.findAdvisories,
    roles: client.roles,
    hasCallbackListener: client.hasCallbackListener,
    isAuthenticationRequired: (response) => client.isAuthenticationRequired(response),
    getSessionHeaders: (role, url) => client.getSessionHeaders(role, url),
    getIssuedCookies: (role, url) => client.getIssuedCookies(role, url),
    stackTraceRequests: options.stackTraceRequests ?? [],
    environment: options.resources.getEnvironment(origin),
    allowedActions: options.resources.allowedActions,
    cleaner: options.resources.cleaner,
    replay,
    send: async (step, values) => (await replay([step], values))[0] as StepResult,
    recordGap,
  };

  /** Returns the result of `operation`; if it throws, records a coverage gap and returns undefined. */
  async function runOrRecordGap<T>(operation: () => Promise<T>): Promise<T | undefined> {
    try {
      return await operation();
    } catch (error) {
      const { message, stack } = error as Error;
      // A denial by the write policy leaves out a request by design. Any other error leaves the work unfinished.
      hasAbortedCheck ||=
        !(error instanceof RequestNotSentError) || (error.incomplete && error.code !== 'write-policy');
      if (error instanceof RequestNotSentError || error instanceof UntestableEndpointError)
        recordGap(error.gapCode, message, currentCheck?.id);
      else if (error instanceof MissingCaptureError)
        recordGap('csrf-token-rejected', 'The form page contained no CSRF token', currentCheck?.id);
      else {
        recordGap('error', `An internal error stopped the test: ${message}`, currentCheck?.id);
        await log('error', stack ?? message);
      }
    }
  }

  async function withBudget(check: Check, inputCount: number, operation: () => Promise<unknown>) {
    currentCheck = check;
    remainingRequests = check.budget * inputCount;
    await operation();
    currentCheck = undefined;
    remainingRequests = Number.POSITIVE_INFINITY;
  }

  async function runCheck(check: Check, proposals: AsyncIterable<ProofProposal>, target: Target | null) {
    const endpoint: Finding['endpoint'] = target?.endpoint ?? null;
    const findingsByLocation = new Map<string, Finding>();
    await runOrRecordGap(async () => {
      for await (const { proof, input = null, endpoint: findingEndpoint = endpoint } of proposals) {
        const locationKey = JSON.stringify([
          findingEndpoint?.method,
          findingEndpoint?.path,
          input?.position,
          input?.name,
        ]);
        if (findingsByLocation.get(locationKey)?.status === 'open') continue;
        const verdict = await verifyProof(target?.addPrerequisites(proof) ?? proof, { client, replay, surface });
        if (!verdict.passed) {
          await log('debug', `${check.id}: proof rejected: ${verdict.reason}`);
          continue;
        }
        if (verdict.flawClass !== check.id)
          throw new Error(`Check ${check.id} proposed a proof of another class, ${verdict.flawClass}`);
        // These replays are outside the check's budget, which the proof itself may have used up.
        const reducedVerdict = await reducePrivileges(verdict, { client, replay: options.replay, surface });
        const finding = buildFinding(check, reducedVerdict, { origin, endpoint: findingEndpoint, input });
        // An `in-review` finding is reported last, because a later proposal may confirm the same location as `open`.
        if (finding.status === 'open' || !findingsByLocation.has(locationKey))
          findingsByLocation.set(locationKey, finding);
        if (finding.status === 'open') await reportFinding(finding);
        if (check.scope === 'input' || (findingEndpoint === null && finding.status === 'open')) break;
      }
    });
    for (const finding of findingsByLocation.values()) if (finding.status !== 'open') await reportFinding(finding);
    hasFinding ||= findingsByLocation.size > 0;
    return findingsByLocation.size > 0;
  }

  return {
    originContext,
    runOrRecordGap,
    hasFinding: () => hasFinding,
    hasAbortedCheck: () => hasAbortedCheck,

    async runSiteCheck(check: Check) {
      if (check.scope === 'site') await withBudget(check, 1, () => runCheck(check, check.run(originContext), null));
    },

    /** Runs the endpoint checks first, before the input checks' probes have stored any data. */
    async runTargetChecks(checks: Check[], target: Target, inputs: Input[]) {
      for (const check of checks)
        if (check.scope === 'endpoint') await withBudget(check, 1, () => runCheck(check, check.run(target), target));
      const inputChecks = checks.filter((check) => check.scope === 'input');
      await runInputChecks(inputChecks, target, inputs, {
        runCheck: (check, proposals) => runCheck(check, proposals, target),
        withBudget,
        runOrRecordGap,
        runExclusively: async (operation) => (await getWriteLock()).runExclusively(originContext, operation),
      });
    },

    listGaps: (): CoverageGap[] =>
      [...gaps.values()].map(({ code, cause, checkIds: [...checkIds] }) =>
        checkIds.length > 0
          ? { ...createGap(item, code, `${cause} (${checkIds.join(', ')})`), checkIds }
          : createGap(item, code, cause),
      ),
  };
}
