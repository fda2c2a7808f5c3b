import * as fc from 'fast-check';
import { assertCidrs, classifyAddress, getAddressDenialReason } from '../../net/address.ts';

// These addresses only ever meet the pure classifier: nothing here opens a connection.
const ALL_RANGES = ['0.0.0.0/0', '::/0'];
const assertProperty = (property) => fc.assert(property, { seed: 1, numRuns: 200 });
const formatIpv4 = (value: number) => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

function arbitraryAddressIn(cidr: string) {
  const [base, bits] = cidr.split('/');
  const start = base.split('.').reduce((sum, byte) => sum * 256 + Number(byte), 0);
  return fc.integer({ min: 0, max: 2 ** (32 - Number(bits)) - 1 }).map((offset) => formatIpv4(start + offset));
}

function getIpv6Embeddings(address: string) {
  const [high, low] = Buffer.from(address.split('.').map(Number)).toString('hex').match(/..../g);
  return [`::ffff:${address}`, `::ffff:${high}:${low}`, `64:ff9b::${high}:${low}`, `2002:${high}:${low}::1`];
}

test.each([
  ...['127.0.0.0/8', '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '169.254.0.0/16', '0.0.0.0/8'],
  ...[
    '224.0.0.0/4',
    '240.0.0.0/4',
    '192.0.0.0/24',
    '192.0.2.0/24',
    '198.18.0.0/15',
    '198.51.100.0/24',
    '203.0.113.0/24',
  ],
])('nothing in %s is public', async (cidr) => {
  await assertProperty(
    fc.property(arbitraryAddressIn(cidr), (address) => getAddressDenialReason(address, []) !== null),
  );
});

test.each([
  '::1',
  '::',
  'fc00::1',
  'fdff::1',
  'fe80::1%eth0',
  'febf::1',
  'fec0::1',
  'ff02::1',
  '2001:db8::1',
  '2001::1',
  '100::1',
  '::7f00:1',
  '4000::1',
  '64:ff9b:1::808:808',
])('%s is not public', (address) => {
  expect(classifyAddress(address)).not.toBe('public');
});

test.each(['8.8.8.8', '172.15.255.255', '172.32.0.0', '100.63.255.255', '100.128.0.0', '2606:4700::1111'])(
  '%s is public',
  (address) => {
    expect(getAddressDenialReason(address, [])).toBeNull();
  },
);

test('an IPv4 address inside IPv6 is classified as that IPv4 address', async () => {
  const addresses = fc.oneof(fc.ipV4(), arbitraryAddressIn('10.0.0.0/8'), arbitraryAddressIn('169.254.0.0/16'));
  await assertProperty(
    fc.property(addresses, (address) =>
      getIpv6Embeddings(address).every((form) => classifyAddress(form) === classifyAddress(address)),
    ),
  );
});

test('no allow-list opens a link-local or metadata address', async () => {
  const addresses = fc.oneof(
    arbitraryAddressIn('169.254.0.0/16'),
    fc.constantFrom('100.100.100.200', '168.63.129.16', '192.0.0.192', '0.0.0.0'),
  );
  await assertProperty(
    fc.property(addresses, (address) =>
      [address, ...getIpv6Embeddings(address)].every((form) => getAddressDenialReason(form, ALL_RANGES) !== null),
    ),
  );
  for (const address of ['fe80::1', 'fd00:ec2::254', '::'])
    expect(getAddressDenialReason(address, ALL_RANGES)).toMatch(/never allowed/);
});

test('an allow-list opens its own ranges only', async () => {
  await assertProperty(
    fc.property(
      arbitraryAddressIn('10.0.0.0/14'),
      (address) => (getAddressDenialReason(address, ['10.1.0.0/16', '::1']) === null) === address.startsWith('10.1.'),
    ),
  );
  expect(getAddressDenialReason('::1', ['10.1.0.0/16', '::1'])).toBeNull();
});

test('non-canonical addresses and invalid ranges are rejected', () => {
  for (const text of ['0x7f.1', '2130706433', '010.0.0.1', '', 'shop.test'])
    expect(classifyAddress(text)).toBe('forbidden');
  for (const text of ['10.0.0.0/33', '10/8', 'office', '10.0.0.0/'])
    expect(() => assertCidrs([text])).toThrow(`"${text}" is not an address range`);
});
