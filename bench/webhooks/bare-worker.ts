// A worker process with nothing but the POST: no database, no look-up, no address check and no log.
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { Agent } from 'undici';
import { buildSignatureHeader } from '../../lib/portable/webhook-signature.js';
import { DELIVERY_WORKER_OPTIONS } from '../../worker/options.ts';

const [address, taskQueue = '', target = '', body = ''] = process.argv.slice(2);
const { origin, pathname } = new URL(target);
const agent = new Agent({
  allowH2: false,
  connect: { lookup: (_host, _options, callback) => callback(null, [{ address: '127.0.0.1', family: 4 }]) },
});

async function post(id: string) {
  const headers = {
    'Content-Type': 'application/json',
    'X-Service-Event': 'issue.status_changed',
    'X-Service-Delivery': id,
    'X-Service-Signature': buildSignatureHeader(['whsec_bare'], Math.floor(Date.now() / 1000), body),
  };
  const response = await agent.request({ origin, path: pathname, method: 'POST', headers, body });
  await response.body.dump();
  return response.statusCode;
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  ...DELIVERY_WORKER_OPTIONS,
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('bare-workflows.ts', import.meta.url)),
  activities: { post },
});
process.once('disconnect', () => process.exit());
await worker.run();
