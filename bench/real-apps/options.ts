import { parseArgs } from 'node:util';
import { APPLICATIONS, getApplication } from './applications.ts';
import { DEFAULT_SCENARIOS, SCENARIOS, type ScenarioName } from './scenarios.ts';

function parsePositiveInteger(option: string, value: string): number {
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new Error(`${option} must be an integer from 1 to 999999, not "${value}"`);
  return Number(value);
}

function parseScenario(name: string): ScenarioName {
  if (Object.hasOwn(SCENARIOS, name)) return name as ScenarioName;
  throw new Error(`Unknown scenario "${name}". Expected one of: ${Object.keys(SCENARIOS).join(', ')}`);
}

function splitList(values: string[]): string[] {
  return [...new Set(values.flatMap((value) => value.split(',')))];
}

export function parseOptions(args: string[]) {
  const { values } = parseArgs({
    args,
    options: {
      app: { type: 'string', multiple: true },
      scenario: { type: 'string', multiple: true },
      'max-seconds': { type: 'string', default: '1800' },
      rate: { type: 'string' },
      output: { type: 'string' },
      serve: { type: 'string' },
      diff: { type: 'string' },
    },
  });
  return {
    applications: values.app ? splitList(values.app).map(getApplication) : APPLICATIONS,
    scenarios: values.scenario ? splitList(values.scenario).map(parseScenario) : DEFAULT_SCENARIOS,
    maxSeconds: parsePositiveInteger('--max-seconds', values['max-seconds']),
    rate: values.rate === undefined ? undefined : parsePositiveInteger('--rate', values.rate),
    outputDirectory: values.output,
    servedApplication: values.serve === undefined ? undefined : getApplication(values.serve),
    diffDirectory: values.diff,
  };
}
