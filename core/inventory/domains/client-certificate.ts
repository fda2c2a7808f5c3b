import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { raw } from 'objection';
import type { ClientCertificate } from '../../../contracts/credentials.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import type { Vault } from '../../platform/vault.ts';

function parseOrReject<Value>(parse: () => Value, message: string): Value {
  try {
    return parse();
  } catch {
    throw createBadRequestError(message);
  }
}

/** Throws a 400 unless TLS can use the pair. */
function summarizeClientCertificate({ certificate, key }: ClientCertificate) {
  const parsedCertificate = parseOrReject(
    () => new X509Certificate(certificate),
    'clientCertificate.certificate must be a certificate in PEM form',
  );
  const privateKey = parseOrReject(
    () => createPrivateKey({ key, passphrase: '' }),
    key.includes('ENCRYPTED')
      ? 'clientCertificate.key has a passphrase; remove it with "openssl pkey -in KEY_FILE"'
      : 'clientCertificate.key must be a private key in PEM form',
  );
  if (!parsedCertificate.checkPrivateKey(privateKey))
    throw createBadRequestError(
      'clientCertificate.key is not the key of the first certificate in clientCertificate.certificate',
    );
  parseOrReject(
    () => createSecureContext({ cert: certificate, key }),
    'clientCertificate cannot be used for TLS: its chain is malformed, or its key is too weak',
  );
  return {
    subject: (parsedCertificate.subject ?? '').replaceAll('\n', ', '),
    expiresAt: parsedCertificate.validToDate.toISOString(),
  };
}

export const buildClientCertificateColumns = (vault: Vault, domainId: string, pair: ClientCertificate | null) => ({
  clientCertificateSummary: pair && summarizeClientCertificate(pair),
  sealedClientCertificate: pair && vault.seal(pair, domainId),
  ...(pair && { secretsUpdatedAt: raw('now()') }),
});
