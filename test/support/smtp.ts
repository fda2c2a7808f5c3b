import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import PostalMime from 'postal-mime';
import { SMTPServer } from 'smtp-server';

export const SMTP_LOGIN = { username: 'assay', password: 'smtp-password-4f9c1e' };

/** Starts an SMTP server on loopback that accepts `SMTP_LOGIN`, and rejects recipients whose name is `unknown`. */
export async function startSmtpServer(options) {
  const received = [];
  const loginAttempts = [];
  const server = new SMTPServer({
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth({ username, password }, _session, callback) {
      loginAttempts.push(username);
      const isValid = username === SMTP_LOGIN.username && password === SMTP_LOGIN.password;
      callback(isValid ? null : new Error(`Wrong password ${password}`), { user: username });
    },
    onRcptTo: ({ address }, _session, callback) =>
      callback(address.startsWith('unknown@') ? new Error('No such mailbox') : null),
    async onData(stream, { envelope, secure }, callback) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      received.push({ ...(await PostalMime.parse(await buffer(stream))), recipients, secure });
      callback();
    },
    ...options,
  });
  // A client that rejects the certificate resets the connection.
  server.on('error', () => undefined);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: server.server.address().port,
    received,
    loginAttempts,
    close: () => new Promise((resolve) => server.close(resolve)),
  };
}
