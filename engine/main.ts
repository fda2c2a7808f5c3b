import { Console } from 'node:console';
import type { HostApi } from '../contracts/engine.ts';
import { openRpcChannel } from '../lib/rpc-channel.ts';
import { createEngine } from './engine.ts';

// Standard output is the channel, so whatever a library prints must go elsewhere.
globalThis.console = new Console(process.stderr);
// An unhandled rejection in a page's event handler must not terminate every running test.
process.on('unhandledRejection', (error) => console.error(error));

const engine = createEngine(() => host);
const host: HostApi = openRpcChannel<HostApi, typeof engine.api>(engine.api, process.stdin, process.stdout);

// Playwright kills its Chromium when the process exits.
process.stdin.once('end', () => process.exit(0));
process.stdout.once('error', () => process.exit(0));
