import type { AssistApi } from '../contracts/assist.ts';
import type { EngineApi, EngineSetup, HostApi } from '../contracts/engine.ts';
import type { Finding } from '../contracts/finding.ts';
import { createGap } from '../contracts/gap-codes.ts';
import type { EndpointSpec, Objective } from '../contracts/surface.ts';
import { listTemplates } from '../http/request-template.ts';
import type { AuthenticatingClient } from './auth/authenticating-client.ts';
import { CHECKS } from './checks/index.ts';
import type { Browser } from './client/browser/index.ts';
import { createAssistant } from './llm-tools/index.ts';
import { createBrowserRenderer } from './proof/browser-renderer.ts';
import { createReplayFactory } from './proof/replay.ts';
import { createResourceTracker } from './resources/tracker.ts';
import { type CheckRunnerOptions, createCheckRunner } from './scanner/check-runner.ts';
import { createCrashRecorder } from './scanner/crash-recorder.ts';
import { removeObservedRecords } from './scanner/observed-writes.ts';
import { createMemoizer } from './scanner/origin-context.ts';
import { planEndpointTests } from './scanner/plan.ts';
import { buildInconclusiveVerdict, retestFinding } from './scanner/retest.ts';
import { createSiteCheckRepeater } from './scanner/site-check-repeater.ts';
import { createTestSupervisor } from './scanner/test-supervisor.ts';
import { selectTemplate, testTemplates } from './scanner/test-templates.ts';

export interface TesterOptions {
  client: AuthenticatingClient;
  browser: Browser;
  host: Pick<
    HostApi,
    | 'finding'
    | 'log'
    | 'createCallbackUrl'
    | 'callbacks'
    | 'findAdvisories'
    | 'updateResource'
    | 'modification'
    | 'endpoints'
  >;
  setup: EngineSetup;
}

/** Creates the part of the engine that plans and runs the checks. */
export function createTester({
  client: untrackedClient,
  browser,
  host,
  setup,
}: TesterOptions): Pick<EngineApi, 'plan' | 'test' | 'testSite' | 'retest' | 'cleanUp'> & AssistApi {
  let surface: EndpointSpec[] = [];
  const createSupervisor = () => createTestSupervisor({ client: untrackedClient, host, surface, resetCaches });
  let supervisor = createSupervisor();
  const supervisedClient: AuthenticatingClient = { ...untrackedClient, send: (...args) => supervisor.send(...args) };
  const resources = createResourceTracker({ client: supervisedClient, host, setup, getSurface: () => surface });
  const { client } = resources;
  const enabledChecks = CHECKS.filter(({ id }) => !setup.disabledChecks?.includes(id));
  const renderer = createBrowserRenderer(browser);
  const createReplayForTarget = createReplayFactory({ client, renderer, host });
  const { crashes, recordCrashes } = createCrashRecorder();
  const siteCheckRepeater = createSiteCheckRepeater(enabledChecks);
  let runCache = createMemoizer();

  const selectChecks = (objectives: Objective[]) =>
    enabledChecks.filter(({ id }) => objectives.some(({ checkId }) => checkId === id));

  function resetCaches() {
    runCache = createMemoizer();
    renderer.clearCache();
  }

  const getRunnerOptions = (targetId: string | null): Omit<CheckRunnerOptions, 'origin' | 'item'> => ({
    client,
    resources,
    surface,
    memoizePerRun: runCache,
    stackTraceRequests: crashes,
    findAdvisories: (libraries) => host.findAdvisories(libraries),
    replay: removeObservedRecords(recordCrashes(createReplayForTarget(targetId ?? undefined)), resources.cleaner),
    reportFinding: (finding) => host.finding({ targetId, finding }),
    log: (level, message) => host.log({ targetId, level, message }),
  });

  async function testTarget(
    { targetId, endpoint, objectives, repeatsSiteChecks }: Parameters<EngineApi['test']>[0],
    options: ReturnType<typeof getRunnerOptions>,
  ) {
    const checks = selectChecks(objectives);
    const subject = { targetId, origin: endpoint.origin, item: `${endpoint.method} ${endpoint.path}` };
    if (checks.length === 0 && endpoint.type !== 'asset')
      return {
        tested: false,
        notTested: [createGap(subject.item, 'check-disabled', 'No enabled check applies to it')],
      };
    const result = await supervisor.supervise(subject, () =>
      testTemplates(endpoint, checks, {
        ...options,
        async reportEndpoint(nextStep) {
          surface.push(nextStep);
          await host.endpoints([nextStep]);
        },
        selectChecks: (nextStep) => selectChecks(planEndpointTests(nextStep, enabledChecks, client.roles).objectives),
      }),
    );
    if (repeatsSiteChecks) {
      const { reportFinding } = getRunnerOptions(null);
      const gaps = await siteCheckRepeater.repeatChecks({ ...options, ...subject, reportFinding });
      result.notTested.push(...gaps);
    }
    await resources.cleaner.removeForTarget(targetId);
    return result;
  }

  return {
    ...createAssistant({ client, browser, getRunnerOptions, testTarget, enabledChecks }),

    async plan(request) {
      surface = request.surface.flatMap(listTemplates);
      supervisor = createSupervisor();
      resetCaches();
      return request.surface.map((endpoint) => planEndpointTests(endpoint, enabledChecks, client.roles));
    },

    test: (request) => testTarget(request, getRunnerOptions(request.targetId)),

    cleanUp: (request) => resources.cleaner.removeStored(request.resources),

    async testSite({ origin }) {
      // Findings wait for a valid result, because a maintenance page lacks security headers too.
      let findings: Finding[] = [];
      const result = await supervisor.supervise({ origin, item: origin }, async () => {
        findings = [];
        const reportFinding = async (finding: Finding) => void findings.push(finding);
        const checkRunner = createCheckRunner({ ...getRunnerOptions(null), origin, item: origin, reportFinding });
        for (const check of enabledChecks) await checkRunner.runSiteCheck(check);
        return { tested: true, notTested: checkRunner.listGaps() };
      });
      for (const finding of result.tested ? findings : []) {
        siteCheckRepeater.markProven(finding);
        await host.finding({ targetId: null, finding });
      }
      return result;
    },

    async retest({ finding, endpoint }) {
      if (setup.disabledChecks?.includes(finding.flawClass))
        return buildInconclusiveVerdict(`The check ${finding.flawClass} is in the app's disabledChecks`);
      resetCaches();
      const check = CHECKS.find(({ id }) => id === finding.flawClass);
      return retestFinding(finding, endpoint && selectTemplate(endpoint, finding), check, getRunnerOptions(null));
    },
  };
}
