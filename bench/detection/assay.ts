import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { IssueDetail } from '../../contracts/rest/issues.ts';
import { PentestDetail } from '../../contracts/rest/pentests.ts';
import { CLASS_NAMES, VULNERABILITY_CLASSES } from './classes.ts';
import type { BenchScanner } from './measure.ts';

const Output = z.object({
  pentest: PentestDetail.pick({ status: true, errorMessage: true, coverage: true }),
  issues: z.array(IssueDetail.pick({ cwe: true, endpoint: true })),
});

export function readAssayOutput(json: string): Awaited<ReturnType<BenchScanner['scan']>> {
  const { pentest, issues } = Output.parse(JSON.parse(json));
  if (pentest.status !== 'completed') throw new Error(`Assay's run ended ${pentest.status}: ${pentest.errorMessage}`);
  const findings = issues.flatMap(({ cwe, endpoint }) => {
    const name = CLASS_NAMES.find((className) =>
      VULNERABILITY_CLASSES[className].cwes.some((id) => cwe === `CWE-${id}`),
    );
    return name ? [{ class: name, path: endpoint ?? '/' }] : [];
  });
  const { complete, tested, total, notTested } = pentest.coverage;
  const gap = notTested.find(({ incomplete }) => incomplete);
  const example = gap ? `, for example ${gap.item}: ${gap.reason}` : '';
  return { findings, unfinished: complete ? undefined : `tested ${tested} of ${total}${example}` };
}

/** Runs `assay scan` as a user would, on its own data directory. SERVICE_MODEL and the other settings are inherited. */
export function createAssayScanner(directory: string): BenchScanner {
  const env = {
    ...process.env,
    SERVICE_DATA_DIR: join(directory, 'assay'),
    DATABASE_URL: undefined,
    TEMPORAL_ADDRESS: undefined,
  };
  return {
    name: 'assay',
    covers: () => true,
    async scan({ url, config }) {
      const command = [join(import.meta.dirname, '../../bin/assay.js'), 'scan', url.href, '--config', config, '--json'];
      const child = spawn(process.execPath, command, { env, stdio: ['ignore', 'pipe', 'pipe'] });
      const [json, log] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
      // The exit code is a verdict on the target, so only the output tells whether the scan ran.
      if (!json.trim()) throw new Error(`assay scan gave no result:\n${log.slice(-2000)}`);
      return readAssayOutput(json);
    },
  };
}
