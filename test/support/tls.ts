import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

type KeyPair = { key: string; cert: string };

function createCertificate(name: string, extensions: string[], signer?: KeyPair, days = 90): KeyPair {
  const cwd = mkdtempSync(join(tmpdir(), 'assay-tls-'));
  try {
    writeFileSync(join(cwd, 'config'), '[req]\ndistinguished_name=dn\n[dn]\n');
    if (signer) writeFileSync(join(cwd, 'ca'), signer.cert + signer.key);
    const args = [
      ...`req -x509 -config config -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days ${days}`.split(' '),
      ...['-keyout', 'key', '-out', 'cert', '-subj', `/CN=${name}`],
      ...extensions.flatMap((extension) => ['-addext', extension]),
      ...(signer ? ['-CA', 'ca', '-CAkey', 'ca'] : []),
    ];
    execFileSync('openssl', args, { cwd, stdio: 'pipe' });
    return { key: readFileSync(join(cwd, 'key'), 'utf8'), cert: readFileSync(join(cwd, 'cert'), 'utf8') };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/**
 * Creates a temporary certificate authority. `issue('shop.test')` returns the `{key, cert}` that `https.createServer`
 * takes.
 */
export function createTestCa({ days = 90 } = {}) {
  const authority = createCertificate('Assay test CA', ['basicConstraints=critical,CA:TRUE']);
  return {
    certificate: authority.cert,
    issue(...hosts: string[]) {
      const names = hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`);
      return createCertificate(hosts[0], [`subjectAltName=${names.join(',')}`], authority, days);
    },
  };
}
