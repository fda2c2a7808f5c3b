import { Resolver as DnsResolver, lookup } from 'node:dns/promises';
import { isIP } from 'node:net';

export interface Resolver {
  /** Each record with its chunks joined; empty when there is none. Throws when the resolver fails. */
  txt(name: string): Promise<string[]>;
  /** IPv4 first; empty when the name has none. Throws when the resolver fails. */
  addresses(host: string): Promise<string[]>;
}

export const isLocalhost = (host: string): boolean => /(^|\.)localhost\.?$/i.test(host);

/** A URL's `hostname` without the brackets of an IPv6 literal. */
export const stripIpv6Brackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

async function awaitRecords<T>(name: string, query: Promise<T[]>): Promise<T[]> {
  try {
    return await query;
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === 'ENOTFOUND' || code === 'ENODATA') return [];
    throw new Error(`The DNS look-up of ${name} failed (${code})`, { cause });
  }
}

/** `servers` is a list of `host:port`; an empty list means the system's. */
export function createDnsResolver(servers: string[]): Resolver {
  // A channel per look-up, because a channel caches answers and a withdrawn record must be noticed at once.
  function createChannel() {
    const resolver = new DnsResolver({ timeout: 2000, tries: 2 });
    if (servers.length > 0) resolver.setServers(servers);
    return resolver;
  }
  try {
    createChannel();
  } catch (cause) {
    throw new Error(`DNS servers must be IP addresses with an optional port, not "${servers.join(', ')}"`, { cause });
  }

  return {
    txt: async (name) => (await awaitRecords(name, createChannel().resolveTxt(name))).map((chunks) => chunks.join('')),
    async addresses(name) {
      const host = stripIpv6Brackets(name);
      if (isIP(host)) return [host];
      if (isLocalhost(host)) return ['127.0.0.1', '::1'];
      if (servers.length === 0) {
        const results = await awaitRecords(host, lookup(host, { all: true, order: 'ipv4first' }));
        return results.map(({ address }) => address);
      }
      const resolver = createChannel();
      return (
        await Promise.all([awaitRecords(host, resolver.resolve4(host)), awaitRecords(host, resolver.resolve6(host))])
      ).flat();
    },
  };
}
