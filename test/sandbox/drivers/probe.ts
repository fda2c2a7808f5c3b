// Runs in the sandbox instead of the engine, and reports the sandbox's properties from inside.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { launchChromium } from '../../../engine/client/browser/chromium.ts';
import { openRpcChannel } from '../../../lib/rpc-channel.ts';

function canWrite(directory: string) {
  try {
    writeFileSync(`${directory}/probe`, '');
    return true;
  } catch {
    return false;
  }
}

const actions = {
  ready: () => true,
  look: (paths: string[]) => ({
    uid: process.getuid(),
    status: readFileSync('/proc/self/status', 'utf8'),
    interfaces: readFileSync('/proc/net/dev', 'utf8')
      .match(/^\s*[\w.-]+(?=:)/gm)
      .map((name) => name.trim()),
    visible: paths.filter(existsSync),
    writable: ['/', '/assay', '/assay/node_modules', '/usr/lib', '/etc', '/tmp'].filter(canWrite),
    processes: readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .map((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8')),
    env: process.env,
    limits: readFileSync('/proc/self/limits', 'utf8'),
  }),
  dial: (port: number) =>
    new Promise((resolve) => {
      connect(port, '127.0.0.1')
        .on('connect', () => resolve('connected'))
        .on('error', (error: NodeJS.ErrnoException) => resolve(error.code));
    }),
  async browse() {
    const page = await (await launchChromium()).newPage();
    await page.setContent('<span></span><script>document.querySelector("span").textContent = 6 * 7</script>');
    return page.$eval('span', (span) => ({ text: span.textContent, hasFont: span.offsetWidth > 0 }));
  },
  send: (request) => host.send(request).catch((error) => error.message),
  print: (text: string) => new Promise(() => process.stdout.write(text)),
  exit: () => process.exit(3),
  spin() {
    for (;;);
  },
};

const host = openRpcChannel(
  {
    async start() {},
    plan: async () => [{ riskScore: 11, objectives: [] }],
    async retest({ action, argument }) {
      return {
        stillExists: null,
        confidence: null,
        error: null,
        evidence: JSON.stringify(await actions[action](argument)),
      };
    },
  },
  process.stdin,
  process.stdout,
);
process.stdin.once('end', () => process.exit(0));
