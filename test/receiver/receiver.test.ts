import { execFileSync, spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import * as fc from 'fast-check';
import { getPackageRoot } from '../../lib/paths.ts';
import { buildSignatureHeader } from '../../lib/portable/webhook-signature.js';
import { verifyWebhook, WebhookVerificationError } from '../../receiver/index.js';

const SECRET = 'whsec_new';
const event = { id: 'one', event: 'issue.created', data: { title: 'Größe ✓' } };
const body = JSON.stringify(event);
const getUnixTime = () => Math.floor(Date.now() / 1000);

test('the header is the time and the HMAC of time, dot and body, keyed with the whole secret', () => {
  const hmac = createHmac('sha256', SECRET).update(`1700000000.${body}`).digest('hex');
  expect(buildSignatureHeader([SECRET], 1_700_000_000, body)).toBe(`t=1700000000,v1=${hmac}`);
});

test('any signed body verifies, and none does once a bit of it has changed', async () => {
  const property = fc.property(fc.json({ stringUnit: 'grapheme' }), fc.nat(), (text, index) => {
    const bytes = Buffer.from(text);
    const header = buildSignatureHeader(['whsec_old', SECRET], getUnixTime(), text);
    expect(JSON.stringify(verifyWebhook(bytes, header, SECRET))).toBe(text);
    bytes[index % bytes.length] ^= 1;
    expect(() => verifyWebhook(bytes, header, SECRET)).toThrow(WebhookVerificationError);
  });
  await fc.assert(property, { seed: 1 });
});

test('a signature is valid within 300 seconds before and after its timestamp', () => {
  const createVerifierAt = (seconds) => () =>
    verifyWebhook(body, buildSignatureHeader([SECRET], 1000, body), SECRET, { now: seconds * 1000 });
  for (const seconds of [700, 1300]) expect(createVerifierAt(seconds)()).toEqual(event);
  for (const seconds of [699, 1301, Number.NaN]) expect(createVerifierAt(seconds)).toThrow(/more than 300 seconds/);
});

test('no malformed header verifies', async () => {
  const headers = fc.oneof(
    fc.string(),
    fc.constantFrom(undefined, null, `t=${getUnixTime()}`, `t=${getUnixTime()},v1=`, 'v1=ab'),
  );
  const property = fc.property(headers, (header) => {
    expect(() => verifyWebhook(body, header, SECRET)).toThrow(/missing or malformed/);
  });
  await fc.assert(property, { seed: 1 });
});

test('a parsed body and a missing secret each throw an error that names the cause', () => {
  const header = buildSignatureHeader([''], getUnixTime(), body);
  expect(() => verifyWebhook(event, header, SECRET)).toThrow(/raw body/);
  expect(() => verifyWebhook(body, header, '')).toThrow(/whole signing secret/);
});

test('the export works as an installed package that has no other file and no dependency', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'assay-receiver-'));
  try {
    for (const path of ['package.json', 'receiver', 'lib/portable/webhook-signature.js']) {
      cpSync(join(getPackageRoot(), path), join(cwd, 'node_modules/assay', path), { recursive: true });
    }
    const script = `console.log(Object.keys(await import('assay')).join())`;
    const stdout = execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd, encoding: 'utf8' });
    expect(stdout.trim()).toBe('WebhookVerificationError,verifyWebhook');
  } finally {
    rmSync(cwd, { recursive: true });
  }
});

test.each([
  ['js', process.execPath, ['--input-type=module', '-e']],
  ['python', 'python3', ['-c']],
])("the manual's %s receiver accepts only correctly signed deliveries", async (language, program, flags) => {
  const manual = readFileSync(join(getPackageRoot(), 'docs/webhooks.md'), 'utf8');
  const code = manual.split(`\`\`\`${language}\n`)[1].split('```')[0];
  const env = { ...process.env, PORT: '0', WEBHOOK_SECRET: SECRET };
  const child = spawn(program, [...flags, code], { cwd: getPackageRoot(), env, stdio: ['ignore', 'pipe', 'ignore'] });
  try {
    await once(child, 'spawn');
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const port = (await lines.next()).value.split(' ').at(-1);
    const postDelivery = async (signature: string, text = body) => {
      const headers = { 'x-service-signature': signature };
      return (await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', headers, body: text })).status;
    };

    expect(await postDelivery(buildSignatureHeader([SECRET], getUnixTime(), body))).toBe(204);
    expect((await lines.next()).value).toBe('issue.created one');
    expect(await postDelivery(buildSignatureHeader([SECRET, 'whsec_old'], getUnixTime(), body))).toBe(204);
    expect(await postDelivery(buildSignatureHeader(['whsec_newer', SECRET], getUnixTime(), body))).toBe(204);
    expect(await postDelivery(buildSignatureHeader(['whsec_other'], getUnixTime(), body))).toBe(400);
    expect(await postDelivery(buildSignatureHeader([SECRET], getUnixTime() - 400, body))).toBe(400);
    expect(await postDelivery(buildSignatureHeader([SECRET], getUnixTime(), body), `${body} `)).toBe(400);
    expect(await postDelivery('')).toBe(400);
  } finally {
    child.kill();
  }
});
