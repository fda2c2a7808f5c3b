import { once } from 'node:events';
import { connect } from 'node:net';
import { getCACertificates } from 'node:tls';
import { createTransport } from 'nodemailer';
import type { SmtpSettings } from '../../../contracts/rest/notification-channels.ts';
import { type AddressGuardOptions, createPinnedLookup, resolveAllowedAddresses } from '../../../net/guard.ts';
import { buildEmailContent } from './formats.ts';
import type { ChannelDelivery } from './model.ts';

export type SmtpServer = SmtpSettings & { host: string; password: string | null };

/** Connects only to the addresses that the guard returned, so that nodemailer makes no DNS lookup of its own. */
async function openSocket({ host, port }: SmtpServer, guard: AddressGuardOptions, signal: AbortSignal) {
  const lookup = createPinnedLookup(await resolveAllowedAddresses(host, port, guard));
  const socket = connect({ host, port, lookup, autoSelectFamily: true, signal });
  await once(socket, 'connect');
  // The abort may come after nodemailer has removed its own listener.
  return socket.on('error', () => undefined);
}

/** Sends one email and returns the recipients that the server rejected. Throws if it accepted none. */
export async function sendEmail(
  server: SmtpServer,
  { id, message }: ChannelDelivery,
  guard: AddressGuardOptions,
  signal: AbortSignal,
): Promise<string[]> {
  const { host, port, security, username, password, from, to, caCertificate } = server;
  const transport = createTransport({
    host,
    port,
    secure: security === 'tls',
    requireTLS: security === 'starttls',
    ignoreTLS: security === 'none',
    tls: caCertificate ? { ca: [...getCACertificates(), caCertificate] } : undefined,
    auth: username && password ? { user: username, pass: password } : undefined,
    getSocket: (_options, callback) =>
      void openSocket(server, guard, signal).then((connection) => callback(null, { connection }), callback),
  });
  const { rejected } = await transport.sendMail({
    ...buildEmailContent(message),
    from: { name: 'Assay', address: from },
    to,
    // The same for every attempt, so that a mailbox can discard a duplicate.
    messageId: `<${id}@${from.split('@').at(-1)}>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
    signal,
  });
  return rejected.map(String);
}
