import { isIP, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { canonicalizeAddress, getAddressDenialReason, isLoopback } from './address.ts';
import { isLocalhost, type Resolver } from './dns.ts';

/**
 * A request that got no response. The code `address` means that the IP address was not allowed and no connection was
 * attempted.
 */
export class HttpRequestError extends Error {
  readonly code: 'address' | 'timeout' | 'unreachable' | 'tls' | 'invalid';

  constructor(code: HttpRequestError['code'], message: string) {
    super(message);
    this.code = code;
  }
}

export interface AddressGuardOptions {
  resolver: Resolver;
  /** Non-public ranges that a host may resolve to. */
  allowedCidrs: string[];
  /** Ports of Assay's own services, refused on every address of this machine. */
  servicePorts: number[];
  /** The HTTP proxy through which the connection is tunnelled. */
  proxyUrl?: string;
}

function isThisMachine(address: string): boolean {
  const localInterfaces = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return (
    isLoopback(address) ||
    localInterfaces.some((entry) => canonicalizeAddress(entry.address) === canonicalizeAddress(address))
  );
}

/**
 * Returns the IP addresses that a connection to `host` may use. One disallowed DNS record rejects them all. Throws
 * `HttpRequestError`.
 */
export async function resolveAllowedAddresses(
  host: string,
  port: number,
  options: AddressGuardOptions,
): Promise<string[]> {
  let addresses = await options.resolver.addresses(host).catch((error: Error) => {
    throw new HttpRequestError('unreachable', error.message);
  });
  if (addresses.length === 0) throw new HttpRequestError('unreachable', `${host} has no address in DNS`);

  const denialReasons = new Map(
    addresses.map((address) => [address, getAddressDenialReason(address, options.allowedCidrs)]),
  );
  // localhost is not resolved through DNS, so one allowed loopback family is enough to use that one.
  const allowed = addresses.filter((address) => !denialReasons.get(address));
  if (isLocalhost(host) && allowed.length > 0) addresses = allowed;

  const denialReason = addresses.map((address) => denialReasons.get(address)).find(Boolean);
  if (denialReason) throw new HttpRequestError('address', `${host} is refused: ${denialReason}`);
  if (options.servicePorts.includes(port) && addresses.some(isThisMachine)) {
    throw new HttpRequestError('address', `${host} is refused: port ${port} on this machine is Assay's own`);
  }
  return addresses;
}

/** Returns a `lookup` for a socket with `autoSelectFamily`, which makes it connect only to `addresses`. */
export function createPinnedLookup(addresses: string[]): LookupFunction {
  const records = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, _options, callback) => process.nextTick(callback, null, records);
}
