import { createFindingTools } from '../agent/finding-tools.ts';
import { planObjectives, runObjective } from '../agent/objectives.ts';
import { formatMethodAndPath, type PromptContext } from '../agent/prompt-context.ts';
import { fetchRejectedRequests } from '../agent/rejected-requests.ts';
import { createLlmContextFactory } from '../agent/runs/llm-context.ts';
import { createObjectiveQueue } from '../agent/runs/objective-queue.ts';
import { loadPromptContext, selectEndpointTargets } from '../agent/runs/prompt-context.ts';
import { createSourceTools } from '../agent/source-tools.ts';
import { createTargetTools } from '../agent/target-tools.ts';
import type { TaskResult } from '../agent/task.ts';
import type { ModelSettings } from '../contracts/model.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import { loadAppScope } from '../core/inventory/scope.ts';
import { formatPentestLabel } from '../core/platform/links.ts';
import { saveAgentNote } from '../core/scans/objectives/learning.ts';
import type { RunObjective } from '../core/scans/objectives/model.ts';
import { addObjectives, endObjective, queryAppObjectives } from '../core/scans/objectives/objectives.ts';
import { openModelBudget } from '../core/scans/objectives/usage.ts';
import { setPentestPhase } from '../core/scans/pentests/lifecycle.ts';
import { getPentest } from '../core/scans/pentests/pentests.ts';
import { openPentestApp } from '../core/scans/pentests/scan-counters.ts';
import { queryTargets } from '../core/scans/pentests/targets.ts';
import { SandboxDeadlineError } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { createTemplateTester } from './registered-templates.ts';
import { type ScanSession, type ScanSessionOptions, withScanSession } from './session.ts';
import { openSourceMap } from './source-map.ts';
import { copySourceToSandbox } from './source-sandbox.ts';
import { openSourceSnapshot } from './source-snapshot.ts';

/** Asks the model to plan objectives for one app, then runs each of them. */
export async function runAppObjectives(
  deps: ActivityDependencies,
  settings: ModelSettings,
  ref: PentestAppRef,
): Promise<void> {
  const { core } = deps;
  const { db } = core;
  const pentest = await getPentest(db, ref);
  if (!pentest.isActive()) return;
  const app = await loadAppScope(core, ref.workspaceId, ref.applicationId, pentest.previewUrl);
  const endpoints = await queryAppEndpoints(db, app.app);
  // Each objective sees the endpoints that earlier ones registered.
  const loadEndpointTargets = async () =>
    selectEndpointTargets(await queryAppEndpoints(db, app.app), await queryTargets(db, ref));
  if (!(await loadEndpointTargets()).length) return;
  const { pentestApp, scanCounters } = await openPentestApp(db, ref, app);
  const queue = createObjectiveQueue(db, ref, ['plan', 'test']);
  if (await queue.isNew()) {
    await addObjectives(db, ref, [
      { kind: 'plan', text: `Write the objectives for ${app.app.name}`, endpointId: null },
    ]);
  }
  await setPentestPhase(db, ref, 'reasoning');
  const budget = await openModelBudget(db, ref.pentestId, settings);
  const surface = endpoints.map((endpoint) => endpoint.toSpec(app.origin));

  async function runInSession(session: ScanSession) {
    const { engine } = session;
    await engine.plan({ surface });
    const source = await openSourceSnapshot(deps, ref, session.signal).catch(() => null);
    // Source that is unavailable or too large is already reported in the run's coverage.
    const sourceCodeTools =
      source && (await copySourceToSandbox(engine, source).catch(() => null)) ? createSourceTools(engine) : {};
    const [createLlmContext, guide] = await Promise.all([
      createLlmContextFactory(settings, session, budget),
      engine.getProofGuide({}),
    ]);

    const runTemplateTest = createTemplateTester({ db, ref, pentest, pentestApp, app }, session);
    // A test may outlast the objective that started it. It still finishes, so that its target gets a result.
    let templateTest: ReturnType<typeof runTemplateTest> | undefined;
    const testTemplate: typeof runTemplateTest = (endpoint) => {
      templateTest = runTemplateTest(endpoint);
      return templateTest;
    };
    let rejectedRequests: PromptContext['rejectedRequests'] | undefined;

    async function processObjective(objective: RunObjective): Promise<TaskResult<unknown>> {
      const endpointTargets = await loadEndpointTargets();
      const endpointTarget = endpointTargets.find(({ endpoint }) => endpoint.id === objective.endpointId);
      const targetId = endpointTarget?.target.id ?? null;
      const llmContext = createLlmContext(targetId ?? ref.pentestId);
      const { redact } = llmContext;
      const promptContext = await loadPromptContext(core, ref, pentest, app, endpointTargets);
      rejectedRequests ??= await fetchRejectedRequests(engine, promptContext.endpoints);
      promptContext.rejectedRequests = rejectedRequests;

      if (objective.kind === 'plan') {
        const taskResult = await planObjectives(llmContext, promptContext, settings.maxObjectives, sourceCodeTools);
        if ('failure' in taskResult) return taskResult;
        const planned = taskResult.output.objectives
          .slice(0, settings.maxObjectives)
          .map(({ text, endpoint: name }) => ({
            kind: 'test' as const,
            text: redact(text),
            endpointId:
              endpointTargets.find(({ endpoint }) => formatMethodAndPath(endpoint) === name)?.endpoint.id ?? null,
          }));
        await db.transaction(async (trx) => {
          await addObjectives(trx, ref, planned);
          await endObjective(trx, objective, 'completed', `${planned.length} written`);
        });
        return taskResult;
      }

      const requestContext = { engine, origin: app.origin, targetId, redact };
      const tools = {
        ...createTargetTools({ ...requestContext, testTemplate }),
        ...createFindingTools(core, ref, requestContext),
        ...sourceCodeTools,
      };
      const text = endpointTarget
        ? `${formatMethodAndPath(endpointTarget.endpoint)}: ${objective.text}`
        : objective.text;
      const taskResult = await runObjective(llmContext, promptContext, guide, text, tools);
      await templateTest;
      if ('failure' in taskResult) return taskResult;
      const { summary, learned } = taskResult.output;
      await db.transaction(async (trx) => {
        await endObjective(trx, objective, 'completed', redact(summary));
        if (!learned?.trim()) return;
        const title = `Learned about ${endpointTarget ? formatMethodAndPath(endpointTarget.endpoint) : app.app.name}`;
        await saveAgentNote(trx, ref, {
          category: 'agent_learning',
          title,
          content: redact(learned),
          endpointId: objective.endpointId,
        });
      });
      return taskResult;
    }

    await queue.processAll(createLlmContext(ref.pentestId), budget.addTime, processObjective);
  }

  const sourceMap = await openSourceMap(deps, ref);
  const options: ScanSessionOptions = {
    onRequest: sourceMap.onRequest,
    app,
    surface,
    scanCounters,
    runId: ref.pentestId,
    deadline: pentest.getDeadline(app.app),
    handlers: {
      finding: async (report) => void (await sourceMap.recordFinding({ ...ref, ...report, primaryOrigin: app.origin })),
    },
  };
  await withScanSession(deps, options, runInSession).catch(async (error) => {
    if (!(error instanceof SandboxDeadlineError)) throw error;
    await queue.failRemaining('The run reached its deadline');
  });

  const completedObjectives = await queryAppObjectives(db, ref).where({ kind: 'test', status: 'completed' });
  if (!completedObjectives.length) return;
  const content = completedObjectives
    .map(({ text, result }) => `- ${text.slice(0, 200)}: ${result?.slice(0, 200)}`)
    .join('\n');
  const title = `What ${formatPentestLabel(pentest.number)} tried on ${app.app.name}`;
  await saveAgentNote(db, ref, { category: 'testing_history', title, content, endpointId: null });
}
