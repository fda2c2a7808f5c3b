// One dependency check in a process of its own, so that its peak memory is its alone. Prints the result as JSON.
import { createReadStream } from 'node:fs';
import { createSourceAnalyser } from '../../engine/source/index.ts';

const [archivePath = '', lockedCount, affectedCount] = process.argv.slice(2);
const packages = Array.from({ length: Number(lockedCount) }, (_, index) => [
  `node_modules/package-${index}`,
  { version: index < Number(affectedCount) ? '1.0.0' : '2.0.0' },
]);
const lockfile = JSON.stringify({ lockfileVersion: 3, packages: Object.fromEntries(packages) });

const source = createSourceAnalyser();
await source.addSource({ files: [{ path: 'package-lock.json', text: lockfile }] });
for await (const bytes of createReadStream(archivePath, { highWaterMark: 4 * 1024 ** 2 }))
  await source.addAdvisories({ ecosystem: 'npm', chunk: bytes.toString('base64') });
const { findings, notTested } = await source.analyseSource({ fixes: false });
if (notTested.length) throw new Error(notTested[0]?.reason);
const { user, system } = process.cpuUsage();
const peakMegabytes = process.resourceUsage().maxRSS / 1024;
console.log(JSON.stringify({ findingCount: findings.length, cpuSeconds: (user + system) / 1e6, peakMegabytes }));
