// Run by the watchdog as `after-exit DATA_DIR NAME=IDENTITY...` once a process has ended with the stack open.
import { stopServersIfUnused } from './stack.ts';

const [dataDir, ...servers] = process.argv.slice(2);
if (dataDir)
  await stopServersIfUnused(dataDir, new Map(servers.map((server) => server.split('=') as [string, string])));
