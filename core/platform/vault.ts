import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { ClientError } from './errors.ts';

const IV_BYTES = 12;
const TAG_BYTES = 16;

// Everything that comes from the master key is derived here, and operations/rotation.ts moves all of it to a new key.
const deriveKey = (masterKey: string, purpose: string, bytes = 32) =>
  Buffer.from(hkdfSync('sha256', masterKey, '', purpose, bytes));

/** Identifies a master key without revealing it. */
export const computeKeyFingerprint = (masterKey: string) =>
  deriveKey(masterKey, 'assay key fingerprint', 8).toString('hex');

export const deriveSessionSecret = (masterKey: string) => deriveKey(masterKey, 'assay sessions').toString('base64');

/**
 * AES-256-GCM for secrets at rest. `owner` is authenticated too, so a sealed value cannot be moved to another row.
 * Rotation finds a value by its column, whose name must start with `sealed`, and its owner among the row's uuids.
 */
export function createVault(masterKey: string) {
  const key = deriveKey(masterKey, 'assay secrets at rest');
  const signingKey = deriveKey(masterKey, 'assay short-lived signatures');
  return {
    /** Key rotation invalidates signatures, so use this only for values that do not outlive the process. */
    sign: (text: string) => createHmac('sha256', signingKey).update(text).digest('hex'),

    seal(value: unknown, owner: string): string {
      const iv = randomBytes(IV_BYTES);
      const cipher = createCipheriv('aes-256-gcm', key, iv).setAAD(Buffer.from(owner));
      const sealed = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
      return `v1.${Buffer.concat([iv, cipher.getAuthTag(), sealed]).toString('base64url')}`;
    },

    open<Value>(sealed: string, owner: string): Value {
      const bytes = Buffer.from(sealed.slice('v1.'.length), 'base64url');
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      try {
        const plaintext = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
        return JSON.parse(plaintext.toString());
      } catch {
        throw new ClientError(
          409,
          'A stored secret cannot be read: SERVICE_MASTER_KEY is not the key that it was saved with',
        );
      }
    },
  };
}
export type Vault = ReturnType<typeof createVault>;
