import type { Environment, Severity } from '../../contracts/common.ts';
import { getDefaultAppName } from '../../core/inventory/apps/app-url.ts';
import { parseTargetUrl } from '../../core/inventory/domains/origin.ts';
import { readSettings } from '../../core/platform/config.ts';
import { filterBlockingIssues, getExitCode } from '../../policy/verdict.ts';
import { readConfigFile } from '../config-file.ts';
import { runScan } from '../scan/run.ts';
import { createInterruptSignal, logProgress } from '../terminal.ts';

interface ScanOptions {
  config?: string;
  environment?: Environment;
  json?: boolean;
  dryRun?: boolean;
  resume?: boolean;
  report?: string;
  failOn: Severity;
}

export async function runScanCommand(target: string, options: ScanOptions): Promise<void> {
  // People leave out the scheme of a development server, which rarely has TLS.
  const url = parseTargetUrl(/^(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/i.test(target) ? `http://${target}` : target);
  const config = options.config ? await readConfigFile(options.config) : {};
  const request = {
    settings: readSettings(process.env),
    url,
    config: { ...config, environment: options.environment ?? config.environment },
    workspace: 'Local',
    appName: getDefaultAppName(url),
    json: options.json,
    interruptSignal: createInterruptSignal(),
  };
  if (options.dryRun) return (await import('../scan/dry-run.ts')).runDryRun(request);
  const { pentest, issues } = await runScan({ ...request, reportPath: options.report, resume: options.resume });
  if (pentest.coverage.notTested.some(({ code }) => code === 'deadline' || code === 'run-ended'))
    logProgress('To test the rest, repeat this command with --resume.');
  process.exitCode = getExitCode(pentest, filterBlockingIssues(issues, options.failOn).length);
}
