// Measures what a scan changes, tests and finds on Django, WordPress and Gitea. See docs/benchmarks/real-apps.md.
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatRules } from './diff/format.ts';
import { formatMeasurement, formatSummaryTable } from './format.ts';
import { type Measurement, measureScenario } from './measure.ts';
import { parseOptions } from './options.ts';
import { printCurrentDiff, serveApplication } from './serve.ts';

async function measureApplications(args: string[]): Promise<void> {
  const { maxSeconds, rate, ...options } = parseOptions(args);
  if (options.diffDirectory !== undefined) return printCurrentDiff(options.diffDirectory);
  if (options.servedApplication) {
    return serveApplication(options.servedApplication, { environment: 'staging', maxSeconds, rate });
  }

  const outputRoot = options.outputDirectory ?? (await mkdtemp(join(tmpdir(), 'assay-real-apps-output-')));
  const measurements: Measurement[] = [];
  for (const application of options.applications) {
    console.log([`\n# ${application.name}\n`, ...formatRules(application.diffRules)].join('\n'));
    for (const scenario of options.scenarios) {
      const outputDirectory = join(outputRoot, `${application.name}-${scenario}`);
      const measurement = await measureScenario(application, scenario, { maxSeconds, rate, outputDirectory });
      console.log(formatMeasurement(measurement));
      measurements.push(measurement);
      if (measurement.scan && !measurement.scan.pentest) process.exitCode = 2;
    }
  }
  console.log(`\n${formatSummaryTable(measurements)}`);
}

export async function runBenchmark(args: string[]): Promise<void> {
  try {
    await measureApplications(args);
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 2;
  }
}
