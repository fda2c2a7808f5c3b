import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Application } from './application.ts';
import { type Diff, diffSnapshots } from './diff/diff.ts';
import { startInstance } from './instance.ts';
import type { ScanOutput } from './scan.ts';
import { SCENARIOS, type ScenarioContext, type ScenarioName, type ScenarioOutcome } from './scenarios.ts';
import { type EndpointScore, scoreEndpoints } from './scoring/endpoints.ts';
import { type FindingsScore, scoreFindings } from './scoring/findings.ts';
import { compareWrites } from './scoring/writes.ts';

/** The time for requests in flight and the application's background queues to finish before the last snapshot. */
const SETTLE_MS = 2000;

export interface ScanMeasurement extends FindingsScore {
  /** Absent if `assay scan` printed no result. */
  pentest?: ScanOutput['pentest'];
  interruption?: string;
  /** Empty if the pentest's `writes` equals the diff; absent if the pentest has no `writes`. */
  writesDifferences?: string[];
  requiredEndpoints: EndpointScore[];
  requestCount: number;
}

export interface Measurement {
  application: string;
  version: string;
  scenario: ScenarioName;
  outputDirectory: string;
  seconds: number;
  diff: Diff;
  /** Absent in a calibration scenario. */
  scan?: ScanMeasurement;
}

/** Runs `scenario` on a fresh instance of `application`, and stores the evidence in `options.outputDirectory`. */
export async function measureScenario(
  application: Application,
  scenario: ScenarioName,
  options: Omit<ScenarioContext, 'instance'>,
): Promise<Measurement> {
  const outputDirectory = resolve(options.outputDirectory);
  await mkdir(outputDirectory, { recursive: true });
  const instance = await startInstance(application);
  try {
    const startTime = performance.now();
    const outcome: ScenarioOutcome = await SCENARIOS[scenario]({ ...options, outputDirectory, instance });
    const seconds = Math.round((performance.now() - startTime) / 1000);
    await sleep(SETTLE_MS);

    const diff = diffSnapshots(instance.baseline, await instance.takeSnapshot(), application.diffRules);
    const accessLog = await instance.readAccessLog();
    const { pentest, issues = [] } = outcome.scan?.output ?? {};
    const scan = outcome.scan && {
      pentest,
      interruption: outcome.scan.interruption,
      writesDifferences: pentest?.writes ? compareWrites(pentest.writes, diff) : undefined,
      requiredEndpoints: scoreEndpoints(application.requiredEndpoints, accessLog, instance.baseline.tables),
      ...scoreFindings(application.plantedVulnerabilities, issues),
      requestCount: accessLog.length,
    };
    const summary = { application: application.name, version: instance.version, scenario, seconds, scan };
    await writeFile(join(outputDirectory, 'summary.json'), JSON.stringify(summary, null, 2));
    await writeFile(join(outputDirectory, 'diff.json'), JSON.stringify(diff, null, 2));
    return { ...summary, outputDirectory, diff };
  } finally {
    await copyFile(instance.host.directories.accessLog, join(outputDirectory, 'access.jsonl')).finally(instance.stop);
  }
}
