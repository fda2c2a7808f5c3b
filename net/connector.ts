import type { Socket } from 'node:net';
import { createSecureContext, getCACertificates, TLSSocket } from 'node:tls';
import { promisify } from 'node:util';
import { buildConnector } from 'undici';
import { assertCidrs, isLoopback } from './address.ts';
import { stripIpv6Brackets } from './dns.ts';
import { type AddressGuardOptions, createPinnedLookup, resolveAllowedAddresses } from './guard.ts';
import { openProxyTunnel, shouldUseProxy } from './proxy.ts';

export interface ConnectorOptions extends AddressGuardOptions {
  caCertificate?: string | null;
  /** In PEM. It is presented to every server that the connector is used for. */
  clientCertificate?: { certificate: string; key: string } | null;
}

export interface PeerInfo {
  certificate?: { subject: string; issuer: string; validTo: string; protocol: string | null };
  /** Set when the server is not on loopback. */
  remote?: boolean;
}

function readCertificate(socket: Socket): PeerInfo['certificate'] {
  const peer = socket instanceof TLSSocket && socket.getPeerX509Certificate();
  if (!peer) return undefined;
  const { subject = '', issuer = '', validToDate } = peer;
  return { subject, issuer, validTo: validToDate.toISOString(), protocol: socket.getProtocol() };
}

/** Opens TCP and TLS sockets, only to IP addresses that `resolveAllowedAddresses` has just returned. */
export function createConnector(options: ConnectorOptions) {
  const { caCertificate, clientCertificate, proxyUrl } = options;
  assertCidrs(options.allowedCidrs);
  const peersByOrigin = new Map<string, PeerInfo>();
  const secureContext =
    caCertificate || clientCertificate
      ? createSecureContext({
          ca: caCertificate ? [...getCACertificates(), caCertificate] : undefined,
          cert: clientCertificate?.certificate,
          key: clientCertificate?.key,
        })
      : undefined;

  async function openSocket(target: buildConnector.Options): Promise<Socket> {
    const isTls = target.protocol === 'https:';
    const port = Number(target.port) || (isTls ? 443 : 80);
    const addresses = await resolveAllowedAddresses(stripIpv6Brackets(target.hostname), port, options);
    const tunnel =
      proxyUrl && shouldUseProxy(proxyUrl, addresses) ? await openProxyTunnel(proxyUrl, addresses, port) : undefined;
    const lookup = createPinnedLookup(addresses);
    const connect = buildConnector({ lookup, autoSelectFamily: true, secureContext, allowH2: false });
    const socket =
      tunnel && !isTls ? tunnel : ((await promisify(connect)({ ...target, httpSocket: tunnel })) as Socket);
    peersByOrigin.set(new URL(`${target.protocol}//${target.host}`).origin, {
      certificate: readCertificate(socket),
      ...(!addresses.every(isLoopback) && { remote: true }),
    });
    return socket;
  }

  return { openSocket, getPeerInfo: (origin: string): PeerInfo => peersByOrigin.get(origin) ?? {} };
}
