import * as fc from 'fast-check';
import { getTxtRecordName, parseClaimableOrigin } from '../../../core/inventory/domains/origin.ts';
import { reserveRequestSlots } from '../../../core/inventory/domains/rate-limit.ts';
import { createVault } from '../../../core/platform/vault.ts';
import { expectSuccess, startService } from '../../support/service.ts';

describe('which origins can be claimed', () => {
  test.each([
    ['Example.com', 'https://example.com', '_assay.example.com'],
    ['http://app.example.com.:8080/', 'http://app.example.com:8080', '_assay.app.example.com'],
    ['https://*.preview.example.com', 'https://*.preview.example.com', '_assay.preview.example.com'],
    ['bücher.example', 'https://xn--bcher-kva.example', '_assay.xn--bcher-kva.example'],
  ])('%s is %s', (text, origin, name) => {
    expect([parseClaimableOrigin(text), getTxtRecordName(origin)]).toEqual([origin, name]);
  });

  test.each([
    ['co.uk', /public suffix/],
    ['https://*.github.io', /public suffix/],
    ['http://127.0.0.1', /IP address/],
    ['http://2130706433', /IP address/],
    ['http://[::1]', /IP address/],
    ['localhost', /localhost/],
    ['https://example.com/app', /must be an origin/],
    ['ftp://example.com', /https:\/\//],
    ['https://me:pw@example.com', /user name or password/],
    ['https://a.*.example.com', /not a/],
  ])('%s is rejected', (text, reason) => {
    expect(() => parseClaimableOrigin(text)).toThrow(reason);
  });

  test('any text is rejected with a 400, or gives an origin that parses to itself', async () => {
    const property = fc.property(fc.oneof(fc.string(), fc.webUrl(), fc.domain()), (text) => {
      let origin;
      try {
        origin = parseClaimableOrigin(text);
      } catch (error) {
        return error.status === 400;
      }
      return parseClaimableOrigin(origin) === origin;
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

test('a sealed secret opens only with its key and for its owner', () => {
  const vault = createVault('k'.repeat(32));
  const sealed = vault.seal({ password: 'hunter-22' }, 'row-1');
  expect(vault.open(sealed, 'row-1')).toEqual({ password: 'hunter-22' });
  expect(() => vault.open(sealed, 'row-2')).toThrow(/cannot be read/);
  expect(() => createVault('x'.repeat(32)).open(sealed, 'row-1')).toThrow(/SERVICE_MASTER_KEY/);
});

describe('over REST', () => {
  let service;
  beforeAll(async () => {
    service = await startService();
  });
  afterAll(() => service.close());

  test("a record is the same when asked again, and does not verify another workspace's claim", async () => {
    const [tenant, otherTenant] = [await service.createTenant(), await service.createTenant()];
    const domain = await tenant.createVerifiedDomain();
    expect(await expectSuccess(tenant.api.post('/domains', { url: domain.url }))).toEqual(domain);

    const claim = await expectSuccess(otherTenant.api.post('/domains', { url: domain.url }));
    expect(claim.verification.value).not.toBe(domain.verification.value);
    expect(await otherTenant.api.post(`/domains/${claim.id}/verify`)).toMatchObject({
      status: 422,
      body: { error: expect.stringContaining(`TXT ${claim.verification.name}`) },
    });
  });

  test('a resolver that fails does not unverify a domain', async () => {
    const { api, createVerifiedDomain } = await service.createTenant();
    const domain = await createVerifiedDomain();
    service.dns.failing.add(domain.verification.name);
    expect((await api.post(`/domains/${domain.id}/verify`)).status).toBe(422);
    expect((await expectSuccess(api.get(`/domains/${domain.id}`))).verified).toBe(true);
  });

  test('credentials, headers and keys are neither shown nor stored in clear', async () => {
    const { api, key } = await service.createTenant();
    const credentials = [{ role: 'user', type: 'bearer', token: 'marker-token' }];
    const { id } = await expectSuccess(api.post('/domains', { url: 'example.com', credentials }));
    const domain = await expectSuccess(api.patch(`/domains/${id}`, { headers: { 'x-pass': 'marker-header' } }));
    expect(domain).toMatchObject({ roles: [{ role: 'user', type: 'bearer' }], headerNames: ['x-pass'] });
    const stored = JSON.stringify([domain, await service.core.db('domains'), await service.core.db('apiKeys')]);
    for (const secret of ['marker-token', 'marker-header', key]) expect(stored).not.toContain(secret);
  });

  test("concurrent reservations of a domain's request slots are serialized", async () => {
    const { id } = await (await service.createTenant()).createVerifiedDomain();
    const waitsMs = await Promise.all([1, 2, 3, 4].map(() => reserveRequestSlots(service.core.db, id, 1, 3600)));
    expect(waitsMs.map((waitMs) => Math.round(waitMs / 3_600_000)).sort()).toEqual([0, 1, 2, 3]);
  });
});
