import { parseArgs } from 'node:util';
import type { TestType } from '../../contracts/rest/ci.ts';
import type { ScanLevel } from '../../contracts/rest/pentests.ts';
import { SEVERITIES } from '../../contracts/severities.ts';
import type { CiGate } from '../../policy/ci-result.ts';

export interface CiRunOptions extends CiGate {
  commit?: string;
  base?: string;
  repoId?: string;
  repositoryId?: string;
  branch?: string;
  testType?: TestType;
  level?: ScanLevel;
  targetUrl?: string;
  appId?: string;
  wait: boolean;
  /** In seconds. */
  timeout: number;
  sarif?: string;
  junit?: string;
  json?: boolean;
}

const defineOption = (placeholder: string, help: string) => ({ type: 'string', placeholder, help }) as const;
const defineFlag = (help: string) => ({ type: 'boolean', placeholder: '', help }) as const;

export const OPTIONS = {
  commit: defineOption('<sha>', 'the commit to test (detected in CI)'),
  base: defineOption('<sha>', 'compare with this commit, not with the last pentest (SERVICE_BASE_SHA)'),
  'repo-id': defineOption('<id>', "the repository's id on its host (detected in CI)"),
  'repository-id': defineOption('<uuid>', "the repository's id in Assay"),
  branch: defineOption('<name>', "must be the repository's target branch"),
  'test-type': defineOption('<type>', 'endpoint-selection (default) or custom'),
  level: defineOption('<depth>', 'full (default) or priority'),
  'target-url': defineOption('<url>', 'a verified domain, or a preview under a verified wildcard'),
  'app-id': defineOption('<uuid>', 'test this app only'),
  'fail-on': defineOption('<severity>', 'exit 1 for an issue of this severity or above (default: low)'),
  'fail-on-new': defineFlag("count only issues first found at this commit or on this pull request's branch"),
  'allow-incomplete': defineFlag('exit 0 for a completed run that could not test everything'),
  'no-wait': defineFlag('exit 0 once the run is queued'),
  timeout: defineOption('<time>', 'stop waiting after this long (default: 5h)'),
  sarif: defineOption('<file>', 'write SARIF here'),
  junit: defineOption('<file>', 'write JUnit XML here'),
  json: defineFlag("print the run's status and nothing else"),
  help: { ...defineFlag('display this help'), short: 'h' },
};

export const CI_CLIENT_DESCRIPTION =
  'pentest what a commit changed, from CI; needs SERVICE_API_URL and SERVICE_API_KEY';

export function formatUsage(): string {
  const optionLines = Object.entries(OPTIONS).map(
    ([name, { placeholder, help }]) => `  ${`--${name} ${placeholder}`.padEnd(24)}${help}\n`,
  );
  return `Usage: assay run-pentest [options]\n\n${CI_CLIENT_DESCRIPTION}\n\nOptions:\n${optionLines.join('')}`;
}

function parseChoice<Choice extends string>(name: string, text: string | undefined, choices: readonly Choice[]) {
  if (!text) return undefined;
  const choice = choices.find((candidate) => candidate === text.toLowerCase());
  if (!choice) throw new Error(`--${name} must be one of ${choices.join(', ')}, not "${text}"`);
  return choice;
}

const MAX_TIMEOUT_SECONDS = 7 * 24 * 3600;

function parseTimeoutSeconds(text: string): number {
  const { amount, unit = '' } = /^(?<amount>\d{1,6})(?<unit>[smh]?)$/i.exec(text.trim())?.groups ?? {};
  const seconds = Number(amount) * ({ m: 60, h: 3600 }[unit.toLowerCase()] ?? 1);
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  throw new Error(`--timeout must be seconds, or a time such as 30m or 2h, of at most a week, not "${text}"`);
}

/** Returns `undefined` if `args` ask for help. An empty value, which an unset shell variable gives, is ignored. */
export function parseCiOptions(args: string[]): CiRunOptions | undefined {
  const { values } = parseArgs({ args, options: OPTIONS });
  if (values.help) return undefined;
  return {
    commit: values.commit,
    base: values.base,
    repoId: values['repo-id'],
    repositoryId: values['repository-id'],
    branch: values.branch,
    testType: parseChoice('test-type', values['test-type'], ['endpoint-selection', 'custom']),
    level: parseChoice('level', values.level, ['priority', 'full']),
    targetUrl: values['target-url'],
    appId: values['app-id'],
    failOn: parseChoice('fail-on', values['fail-on'], SEVERITIES) ?? 'low',
    failOnNew: values['fail-on-new'],
    allowIncomplete: values['allow-incomplete'],
    wait: !values['no-wait'],
    timeout: parseTimeoutSeconds(values.timeout || '5h'),
    sarif: values.sarif,
    junit: values.junit,
    json: values.json,
  };
}
