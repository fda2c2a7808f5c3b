import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { browsePages } from './browse.ts';
import { diffSnapshots } from './diff/diff.ts';
import type { Instance } from './instance.ts';
import { type RunningScan, type ScanOutput, type ScanSettings, startScan } from './scan.ts';

export interface ScenarioContext extends Omit<ScanSettings, 'environment'> {
  instance: Instance;
  outputDirectory: string;
}

export interface ScenarioOutcome {
  /** Absent if the scenario runs no scan. */
  scan?: {
    /** Absent if the command printed no result. */
    output?: ScanOutput;
    /** What happened to the signal, in a scenario that sends one. */
    interruption?: string;
  };
}

type Scenario = (context: ScenarioContext) => Promise<ScenarioOutcome>;

const IDLE_SECONDS = 20;
const POLL_INTERVAL_MS = 1000;
/** The number of consecutive polls that must find a created object before the signal is sent. */
const POLLS_BEFORE_SIGNAL = 3;
/** The fraction of `maxSeconds` after which the signal is sent even if no object was created. */
const LATEST_SIGNAL_FRACTION = 0.75;

function startScenarioScan(context: ScenarioContext, environment: ScanSettings['environment'], name = 'scan') {
  return startScan(context.instance, { ...context, environment }, join(context.outputDirectory, name));
}

async function runToEnd(context: ScenarioContext, environment: ScanSettings['environment']): Promise<ScenarioOutcome> {
  const scan = await startScenarioScan(context, environment);
  return { scan: { output: await scan.waitForOutput() } };
}

async function countCreatedObjects({ application, host, baseline }: Instance): Promise<number> {
  const tables = await application.readTables(host.directories);
  return diffSnapshots(baseline, { ...baseline, tables }, application.diffRules).objects.length;
}

/** Sends `signal` while the scan has objects to remove, and returns a description of that moment. */
async function interruptScan(context: ScenarioContext, scan: RunningScan, signal: NodeJS.Signals): Promise<string> {
  const { instance, maxSeconds } = context;
  let firstRequestTime: number | undefined;
  let consecutivePolls = 0;
  for (;;) {
    await sleep(POLL_INTERVAL_MS);
    firstRequestTime ??= (await instance.readAccessLog())[0]?.time;
    const objectCount = await countCreatedObjects(instance);
    if (!scan.isRunning()) return `${signal} was not sent, because the scan ended first`;
    consecutivePolls = objectCount > 0 ? consecutivePolls + 1 : 0;
    const seconds = firstRequestTime ? Date.now() / 1000 - firstRequestTime : 0;
    if (consecutivePolls >= POLLS_BEFORE_SIGNAL || seconds >= maxSeconds * LATEST_SIGNAL_FRACTION) {
      scan.sendSignal(signal);
      return `${signal} ${Math.round(seconds)} s after the first request, with ${objectCount} created objects`;
    }
  }
}

export const SCENARIOS = {
  production: (context) => runToEnd(context, 'production'),
  staging: (context) => runToEnd(context, 'staging'),
  async cancel(context) {
    const scan = await startScenarioScan(context, 'staging');
    const interruption = await interruptScan(context, scan, 'SIGINT');
    return { scan: { output: await scan.waitForOutput(), interruption } };
  },
  async kill(context) {
    const scan = await startScenarioScan(context, 'staging', 'killed-scan');
    const interruption = await interruptScan(context, scan, 'SIGKILL');
    await scan.waitForOutput();
    return { scan: { ...(await runToEnd(context, 'staging')).scan, interruption } };
  },
  disposable: (context) => runToEnd(context, 'disposable'),
  async idle() {
    await sleep(IDLE_SECONDS * 1000);
    return {};
  },
  async browse({ instance }) {
    await browsePages(instance.application, instance.host.directories);
    return {};
  },
} satisfies Record<string, Scenario>;

export type ScenarioName = keyof typeof SCENARIOS;

export const DEFAULT_SCENARIOS: ScenarioName[] = ['production', 'staging', 'cancel', 'kill'];
