type TlsError = Error & { code?: string; cert?: { subjectaltname?: string } };

const CLIENT_CERTIFICATE_REQUIRED = "The server requires a client certificate; set the domain's clientCertificate";
const CLIENT_CERTIFICATE_REJECTED =
  'The server rejected the client certificate; check that clientCertificate is current, includes its intermediate certificates and comes from a CA that the server trusts';

/** Explanations by Node's error code. The first match applies. */
const EXPLANATIONS: [code: RegExp, explanation: string][] = [
  [/^CERT_HAS_EXPIRED$/, "The server's TLS certificate has expired; renew it"],
  [/^CERT_NOT_YET_VALID$/, "The server's TLS certificate is not valid yet; check both machines' clocks"],
  [/^CERT_REVOKED$/, "The server's TLS certificate was revoked"],
  [
    /^DEPTH_ZERO_SELF_SIGNED_CERT$/,
    "The server's TLS certificate is self-signed; to trust it, set it as caCertificate or in NODE_EXTRA_CA_CERTS",
  ],
  [
    /SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_GET_ISSUER|UNABLE_TO_VERIFY_LEAF|CERT_UNTRUSTED|INVALID_CA|CERT_SIGNATURE/,
    "The server's TLS certificate is not from a trusted certificate authority, or the server omits an intermediate certificate; set a private CA as caCertificate or in NODE_EXTRA_CA_CERTS",
  ],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|RECORD_LAYER_FAILURE/,
    'The server does not speak TLS on this port; check the port, or use an http:// URL',
  ],
  [/PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL/, 'The server supports neither TLS 1.2 nor TLS 1.3'],
  [/UNRECOGNIZED_NAME/, 'The server has no TLS certificate for this host name'],
  [/KEY_TOO_SMALL|TOO_WEAK|LEGACY_RENEGOTIATION/, "The server's TLS key or settings are too weak to be accepted"],
];

function explainTlsCode({ code = '', cert }: TlsError, hasClientCertificate: boolean): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    const names = cert?.subjectaltname?.replace(/DNS:|IP Address:/g, '').slice(0, 200);
    return `The server's TLS certificate is for ${names || 'another host'}, and not for this host name`;
  }
  const clientCertificateProblem = hasClientCertificate ? CLIENT_CERTIFICATE_REJECTED : CLIENT_CERTIFICATE_REQUIRED;
  if (/ALERT_(\w*CERTIFICATE|UNKNOWN_CA|ACCESS_DENIED|DECRYPT_ERROR)/.test(code)) return clientCertificateProblem;
  // TLS 1.2 has one alert for both causes.
  if (/ALERT_HANDSHAKE_FAILURE/.test(code))
    return `${clientCertificateProblem}. Otherwise, it shares no TLS cipher suite with Assay`;
  return EXPLANATIONS.find(([pattern]) => pattern.test(code))?.[1] ?? 'The TLS handshake failed';
}

/** Returns the cause of a TLS error and its remedy, or undefined if `error` is not a TLS error. */
export function explainTlsError(error: TlsError, hasClientCertificate: boolean): string | undefined {
  if (!/CERT|TLS|SSL|SIGNATURE|INVALID_(CA|PURPOSE)|UNABLE_TO_GET_ISSUER|^EPROTO$/.test(error.code ?? ''))
    return undefined;
  return `${explainTlsCode(error, hasClientCertificate)} (${error.code})`;
}
