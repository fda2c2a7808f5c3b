import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** `non-public` addresses can be allow-listed; `forbidden` ones cannot. */
export type AddressClass = 'public' | 'non-public' | 'forbidden';

const FORBIDDEN_RANGES = ['linkLocal', 'unspecified', 'multicast', 'broadcast'];

/** Cloud metadata services outside the link-local blocks: Alibaba, Azure, Oracle, AWS and Google. */
const METADATA_RANGES = [
  '100.100.100.200/32',
  '168.63.129.16/32',
  '192.0.0.192/32',
  'fd00:ec2::/32',
  'fd20:ce::254/128',
].map(parseRange);
const GLOBAL_UNICAST = parseRange('2000::/3');
const LOCAL_TRANSLATOR = parseRange('64:ff9b:1::/48');

/** IPv6 blocks that carry an IPv4 address, and the byte at which it starts. */
const EMBEDDINGS = [
  [parseRange('::ffff:0:0/96'), 12],
  [parseRange('::ffff:0:0:0/96'), 12],
  [parseRange('64:ff9b::/96'), 12],
  [LOCAL_TRANSLATOR, 12],
  [parseRange('2002::/16'), 2],
] as const;

function isInRange(address: Address, [network, bits]: [Address, number]): boolean {
  return address.kind() === network.kind() && address.match(network, bits);
}

function parseRange(cidr: string): [Address, number] {
  const [host = '', bits] = cidr.trim().split('/');
  const fullPrefixLength = isIP(host) === 4 ? 32 : 128;
  const range = bits === undefined ? `${host}/${fullPrefixLength}` : cidr.trim();
  if (!isIP(host) || !ipaddr.isValidCIDR(range)) throw new Error(`"${cidr}" is not an address range like 10.0.0.0/8`);
  return ipaddr.parseCIDR(range);
}

function parseAddress(text: string): Address {
  const address = ipaddr.parse(text.replace(/%.*/, ''));
  const start = EMBEDDINGS.find(([range]) => isInRange(address, range))?.[1];
  return start === undefined ? address : ipaddr.fromByteArray(address.toByteArray().slice(start, start + 4));
}

/** Throws for the first entry that is neither a CIDR range nor a single address. */
export function assertCidrs(cidrs: string[]): void {
  for (const cidr of cidrs) parseRange(cidr);
}

/** Returns the canonical form of an IP address, with an embedded IPv4 address decoded. */
export const canonicalizeAddress = (text: string): string => parseAddress(text).toString();

export const isLoopback = (text: string): boolean => isIP(text) !== 0 && parseAddress(text).range() === 'loopback';

export function classifyAddress(text: string): AddressClass {
  if (!isIP(text)) return 'forbidden';
  const address = parseAddress(text);
  if (FORBIDDEN_RANGES.includes(address.range()) || METADATA_RANGES.some((range) => isInRange(address, range)))
    return 'forbidden';
  const routable = address.kind() === 'ipv4' || isInRange(address, GLOBAL_UNICAST);
  const localTranslator = isInRange(ipaddr.parse(text.replace(/%.*/, '')), LOCAL_TRANSLATOR);
  return routable && !localTranslator && address.range() === 'unicast' ? 'public' : 'non-public';
}

/** Why no connection may go to this address, or null when one may. */
export function getAddressDenialReason(text: string, allowedCidrs: string[]): string | null {
  const kind = classifyAddress(text);
  if (kind === 'public') return null;
  if (kind === 'forbidden') return `${text} is a link-local, metadata or non-unicast address, which is never allowed`;
  const address = parseAddress(text);
  if (allowedCidrs.some((cidr) => isInRange(address, parseRange(cidr)))) return null;
  return `${text} is not a public address and is in no allowed range`;
}
