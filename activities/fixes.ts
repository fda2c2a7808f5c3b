import { createTwoFilesPatch } from 'diff';
import { createLlmContextFactory } from '../agent/runs/llm-context.ts';
import { createObjectiveQueue } from '../agent/runs/objective-queue.ts';
import { type FixPatch, generateFix } from '../agent/source-tools.ts';
import type { ModelSettings } from '../contracts/model.ts';
import type { Snapshot } from '../contracts/repository.ts';
import type { SourceApi } from '../contracts/source.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { getApp } from '../core/inventory/apps/apps.ts';
import { saveFix } from '../core/issues/fixes/fixes.ts';
import { getIssue, queryIssues } from '../core/issues/issues.ts';
import type { Issue } from '../core/issues/model.ts';
import { loadCommittedSecrets } from '../core/issues/source-mapping/analyses.ts';
import type { Db } from '../core/platform/db/connect.ts';
import { formatIssueLabel } from '../core/platform/links.ts';
import { createLogWriter, type LogLine } from '../core/scans/logs/writer.ts';
import { addObjectives, endObjective } from '../core/scans/objectives/objectives.ts';
import { openModelBudget } from '../core/scans/objectives/usage.ts';
import { getPentest } from '../core/scans/pentests/pentests.ts';
import { createMasker } from '../policy/mask.ts';
import { UNRESOLVED_STATUSES } from '../policy/verdict.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { runWithHeartbeat } from './heartbeat.ts';
import { copySourceToSandbox, withSourceSandbox } from './source-sandbox.ts';
import { openSourceSnapshot } from './source-snapshot.ts';

/**
 * The run's issues that have a source location and no fix, most severe first. Leaked secrets and outdated packages are
 * excluded, since they need no new code.
 */
const queryUnfixedIssues = (db: Db, { workspaceId, pentestId, applicationId }: PentestAppRef) =>
  queryIssues(db, workspaceId, { scanId: pentestId })
    .where({ applicationId })
    .whereIn('status', UNRESOLVED_STATUSES)
    .whereNotNull('location')
    .whereRaw(`coalesce(source_ref ->> 'kind', 'flow') = 'flow'`)
    .whereNotExists(db('fixes').whereRaw('fixes.issue_id = issues.id'))
    .orderByRaw(`array_position(array['critical', 'high', 'medium', 'low'], severity), number`);

const describeIssue = ({ name, location, startLineNumber, endLineNumber, description, evidence, remediation }: Issue) =>
  [name, `At ${location}, lines ${startLineNumber} to ${endLineNumber}`, description, evidence, remediation].join('\n');

/** Applies the patch's edits and has the engine check the diff. Returns the diff, or the reason for rejecting it. */
async function validatePatch(engine: SourceApi, source: Snapshot, { sourceRef }: Issue, { file, edits }: FixPatch) {
  const rejectPatch = (reason: string) => ({ ok: false as const, reason });
  const originalText = (await engine.readSource({ file, endLine: 1 })) && (await source.read(file))?.toString();
  if (!originalText) return rejectPatch(`There is no file ${file}`);
  let patchedText = originalText;
  for (const { find, replace } of edits) {
    const matchLineEndings = (text: string) => text.replace(/\r?\n/g, originalText.includes('\r\n') ? '\r\n' : '\n');
    const parts = patchedText.split(matchLineEndings(find));
    if (parts.length !== 2)
      return rejectPatch(`This text occurs ${parts.length - 1} times, and must occur once: ${find}`);
    patchedText = parts.join(matchLineEndings(replace));
  }
  if (patchedText === originalText) return rejectPatch('The edits change nothing');
  return engine.checkFix({
    diff: createTwoFilesPatch(`a/${file}`, `b/${file}`, originalText, patchedText),
    flow: sourceRef,
  });
}

const UNVERIFIED_FIX_NOTE =
  'Assay checked that this applies and parses, but has no rule that shows that it removes the vulnerability.';

/** Asks the model for fixes where no rule produced one. It has only the source, in a sandbox without a gateway. */
export async function generateModelFixes(
  deps: ActivityDependencies,
  settings: ModelSettings,
  ref: PentestAppRef,
): Promise<void> {
  const { core } = deps;
  const { db } = core;
  const { workspaceId, pentestId: runId } = ref;
  const pentest = await getPentest(db, ref);
  const queue = createObjectiveQueue(db, ref, ['fix']);
  if (!pentest.isActive()) return;
  if (await queue.isNew()) {
    const issues = await queryUnfixedIssues(db, ref).limit(settings.maxObjectives);
    if (!issues.length) return;
    await addObjectives(
      db,
      ref,
      issues.map(({ id, number, endpointId }) => ({
        kind: 'fix',
        text: `Fix ${formatIssueLabel(number)}`,
        endpointId,
        issueId: id,
      })),
    );
  }

  const masker = createMasker();
  masker.add(await loadCommittedSecrets(core, await getApp(db, workspaceId, ref.applicationId)));
  const logs = createLogWriter(core, workspaceId, runId);
  const budget = await openModelBudget(db, runId, settings);

  await runWithHeartbeat(async (signal) => {
    const source = await openSourceSnapshot(deps, ref, signal);
    if (!source) return;
    const createLlmContext = await createLlmContextFactory(
      settings,
      { masker, signal, log: (line: LogLine) => logs.write(line) },
      budget,
    );
    await withSourceSandbox(deps, { runId, signal, deadline: pentest.getDeadline() }, async (engine) => {
      await copySourceToSandbox(engine, source);
      await queue.processAll(createLlmContext(runId), budget.addTime, async (objective) => {
        const issue = await getIssue(db, workspaceId, objective.issueId ?? '');
        const llmContext = createLlmContext(issue.logSubjectId ?? runId);
        const taskResult = await generateFix(llmContext, engine, describeIssue(issue), async (patch) => {
          const verdict = await validatePatch(engine, source, issue, patch);
          if (!verdict.ok) return verdict.reason;
          const { filePath, diff, flowGone } = verdict;
          const explanation = llmContext.redact(
            flowGone ? patch.explanation : `${patch.explanation}\n\n${UNVERIFIED_FIX_NOTE}`,
          );
          const version = { repositoryId: source.repositoryId, commitSha: source.commit };
          const title = llmContext.redact(patch.title).replace(/\s+/g, ' ');
          await saveFix(db, issue, { title, filePath, diff, explanation, origin: 'model', ...version });
        });
        if ('output' in taskResult)
          await endObjective(db, objective, 'completed', llmContext.redact(taskResult.output.explanation));
        return taskResult;
      });
    });
  }).finally(logs.flush);
}
