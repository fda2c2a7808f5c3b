import { appendFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { DispatchRequest } from '../../contracts/rest/ci.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import {
  CARRIED_ISSUES_NOTE,
  type CiResult,
  evaluateCiGate,
  formatIssueLocation,
  hasEnded,
  renderCiSummary,
} from '../../policy/ci-result.ts';
import { formatCoverageGaps } from '../scan/summary.ts';
import {
  createInterruptSignal,
  logProgress,
  printLine,
  SEVERITY_STYLE,
  sanitizeForTerminal,
  styleStdout,
} from '../terminal.ts';
import { createCiClient } from './client.ts';
import { detectCiBuild } from './detect.ts';
import { renderJunitError, renderJunitReport } from './junit.ts';
import { type CiRunOptions, formatUsage, parseCiOptions } from './options.ts';
import { watchCiRun } from './progress.ts';

/**
 * Options take precedence over detected values. An empty option, such as an unset shell variable produces, is ignored.
 */
export function buildDispatchRequest(options: Partial<CiRunOptions>, env: NodeJS.ProcessEnv): DispatchRequest {
  const detected = detectCiBuild(env);
  if (detected.problem && !options.commit) throw new Error(detected.problem);
  const repoId = `${options.repoId || (options.repositoryId ? '' : (detected.repoId ?? ''))}`.trim();
  const request = {
    repoId: /^\d{1,15}$/.test(repoId) ? Number(repoId) : repoId,
    repositoryId: options.repositoryId,
    commitSha: options.commit || detected.commitSha,
    baseSha: options.base || env.SERVICE_BASE_SHA?.trim(),
    branch: options.branch,
    testType: options.testType,
    scanLevel: options.level,
    targetUrl: options.targetUrl,
    applicationId: options.appId,
    pullRequest: detected.pullRequest,
  };
  if (request.baseSha && !request.commitSha) throw new Error('--base needs --commit, since no CI system was detected');
  return Object.fromEntries(Object.entries(request).filter(([, value]) => value !== undefined && value !== ''));
}

/** A workflow command in a finding's text must not reach GitHub Actions or Azure Pipelines. */
const escapeCiCommands = (text: string) => sanitizeForTerminal(text).replaceAll('##', '# #');

function printResult({ status, failing, headline }: CiResult, writeLine: (text: string) => void): void {
  for (const issue of status.issues) {
    const { issueLabel, severity, name, carried, url } = issue;
    const note = carried ? ' (carried)' : failing.includes(issue) ? '' : ' (does not fail the build)';
    writeLine(
      `${sanitizeForTerminal(issueLabel)} ${styleStdout(SEVERITY_STYLE[severity], severity)} ${escapeCiCommands(name)}${note}`,
    );
    writeLine(`  at ${escapeCiCommands([formatIssueLocation(issue), url].filter(Boolean).join(' '))}`);
  }
  if (failing.some(({ carried }) => carried)) writeLine(CARRIED_ISSUES_NOTE);
  if (status.scope) writeLine(`Scope: ${escapeCiCommands(status.scope)}`);
  for (const gap of formatCoverageGaps(status.coverage)) writeLine(escapeCiCommands(gap));
  if (status.errorMessage) writeLine(`Error: ${escapeCiCommands(status.errorMessage)}`);
  writeLine(
    `${styleStdout('bold', `${sanitizeForTerminal(status.label)}: ${headline}`)}\n${sanitizeForTerminal(status.url)}`,
  );
}

/** A report left by an earlier job must not be mistaken for this job's. */
async function removeStaleReport(path: string | undefined): Promise<void> {
  if (!path) return;
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
}

async function dispatchAndWait(options: CiRunOptions, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<number> {
  const client = createCiClient(env, signal);
  const launched = await client.dispatchRun(buildDispatchRequest(options, env));
  logProgress(escapeCiCommands(`${launched.label}: ${launched.message}`));
  if (env.GITHUB_OUTPUT) await appendFile(env.GITHUB_OUTPUT, `scan-id=${sanitizeForTerminal(launched.scanId)}\n`);
  if (!options.wait) {
    printLine(
      options.json
        ? JSON.stringify(launched, null, 2)
        : `${sanitizeForTerminal(launched.scanId)} (not waited for, so no verdict)`,
    );
    return 0;
  }

  const result = evaluateCiGate(await watchCiRun(client, launched.scanId, signal), options);
  const { status, code, failing } = result;
  printResult(result, options.json ? logProgress : printLine);
  // The SARIF of a skipped run would tell the host that the analysis failed.
  if (options.sarif && hasEnded(status) && !status.skipped) {
    await writeFile(options.sarif, JSON.stringify(await client.getSarif(launched.scanId), null, 2));
  }
  if (options.junit) await writeFile(options.junit, renderJunitReport(result));
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, renderCiSummary(result));
  if (options.json)
    printLine(
      JSON.stringify({ ...status, failing: failing.map(({ issueLabel }) => issueLabel), exitCode: code }, null, 2),
    );
  return code;
}

export async function runCiPentest(args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const options = parseCiOptions(args);
  if (!options) return printLine(formatUsage().trimEnd());
  if (!options.wait && (options.sarif || options.junit))
    throw new Error('--no-wait gives no result for --sarif or --junit');
  await Promise.all([removeStaleReport(options.sarif), removeStaleReport(options.junit)]);
  const controller = new AbortController();
  const interruptSignal = createInterruptSignal();
  interruptSignal.addEventListener('abort', () => controller.abort(interruptSignal.reason));
  setTimeout(() => controller.abort(new Error(`Timed out after ${options.timeout} s`)), options.timeout * 1000).unref();
  try {
    process.exitCode = await dispatchAndWait(options, env, controller.signal);
  } catch (thrown) {
    const error = controller.signal.aborted ? controller.signal.reason : thrown;
    if (options.junit) await writeFile(options.junit, renderJunitError(getErrorMessage(error)));
    throw error;
  }
}
