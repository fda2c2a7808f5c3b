import * as fc from 'fast-check';
import { decodeResponseText } from '../../../../core/delivery/webhooks/post.ts';
import { createDeliverySlots } from '../../../../core/delivery/webhooks/slots.ts';
import { parseReceiverUrl } from '../../../../core/delivery/webhooks/url.ts';

// These are pure functions: nothing here looks up a name or opens a connection.
const assertProperty = (property) => fc.assert(property, { seed: 1, numRuns: 200 });

test.each([
  ['hooks.example.com/in', /absolute URL/],
  ['http://hooks.example.com/', /HTTPS/],
  ['https://user@hooks.example.com/', /credentials/],
  ['https://:word@hooks.example.com/', /credentials/],
  ['https://LOCALHOST./', /localhost/],
  ['https://app.localhost:8443/', /localhost/],
  ['https://hooks.example.com:0/', /port 0/],
  [`https://hooks.example.com/${'é'.repeat(400)}`, /at most 2000/],
])('bad URL %# is rejected with its reason', (url, reason) => {
  expect(() => parseReceiverUrl(url)).toThrow(reason);
});

test('an IP address is rejected as a host in any notation', async () => {
  const hosts = fc.oneof(
    fc.ipV4Extended(),
    fc.ipV4().map((address) => `${address}.`),
    fc.ipV6().map((address) => `[${address}]`),
  );
  await assertProperty(
    fc.property(hosts, (host) => void expect(() => parseReceiverUrl(`https://${host}/`)).toThrow(/IP address/)),
  );
});

test('a URL has one normalized form, which passes the rules again unchanged', async () => {
  expect(parseReceiverUrl('HTTPS://Hooks.Example.com:443/a/../In?x=1#top').href).toBe(
    'https://hooks.example.com/In?x=1',
  );
  await assertProperty(
    fc.property(fc.string({ unit: 'grapheme' }), (path) => {
      const { href } = parseReceiverUrl(`https://hooks.example.com/${path}`);
      return parseReceiverUrl(href).href === href;
    }),
  );
});

test('any response becomes PostgreSQL-safe text of at most 2 KB, truncated at a character boundary', async () => {
  await assertProperty(
    fc.property(fc.uint8Array({ maxLength: 3000, size: 'max' }), (bytes) => {
      const text = decodeResponseText(Buffer.from(bytes));
      return Buffer.byteLength(text) <= 2048 && text.isWellFormed() && !text.includes('\0');
    }),
  );
  expect(decodeResponseText(Buffer.from('€'.repeat(1000)))).toBe('€'.repeat(682));
});

describe('slots', () => {
  const buildOwner = (workspaceId: string, endpoint: number | string) => ({
    workspaceId,
    endpointId: `${workspaceId}/${endpoint}`,
  });

  /** Acquires every slot that these endpoints can get, and returns the release functions. */
  async function exhaustSlots(slots, workspace: string, endpoints: number) {
    const owners = Array.from({ length: endpoints * 40 }, (_, index) => buildOwner(workspace, Math.floor(index / 40)));
    return (await Promise.all(owners.map(slots.acquire))).filter(Boolean);
  }

  test('one endpoint gets 32, and a released slot goes to the first waiter', async () => {
    const slots = createDeliverySlots(1);
    const taken = await exhaustSlots(slots, 'a', 1);
    expect(taken).toHaveLength(32);
    const waiters = [slots.acquire(buildOwner('a', 0)), slots.acquire(buildOwner('a', 0))];
    taken[0]();
    expect(await Promise.all(waiters)).toEqual([expect.any(Function), null]);
  });

  test('retry delays grow with the backlog, up to ten minutes', async () => {
    const slots = createDeliverySlots();
    await slots.acquire(buildOwner('a', 0));
    const retryDelays = Array.from({ length: 1000 }, () => slots.scheduleRetry(buildOwner('a', 0)));
    expect(retryDelays[100]).toBeGreaterThan(retryDelays[0]);
    expect(retryDelays.at(-1)).toBeCloseTo(600_000, -1);
  });

  test('50 hanging endpoints leave a slot for a healthy one in their own workspace', async () => {
    const slots = createDeliverySlots(1);
    await exhaustSlots(slots, 'a', 50);
    expect(await slots.acquire(buildOwner('a', 'healthy'))).not.toBeNull();
  });

  test('ten workspaces that take all they can leave a slot for another', async () => {
    const property = fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 60 }), { maxLength: 10 }), async (sizes) => {
      const slots = createDeliverySlots(1);
      const taken = await Promise.all(sizes.map((endpoints, index) => exhaustSlots(slots, `w${index}`, endpoints)));
      return taken.flat().length < 300 && (await slots.acquire(buildOwner('healthy', 0))) !== null;
    });
    await fc.assert(property, { seed: 1, numRuns: 15 });
  });
});
