import { TenantModel } from '../../platform/db/model.ts';
import type { Vault } from '../../platform/vault.ts';
import type { Digests } from './ownership.ts';

/** What the last apply of an app's config file wrote. */
export class AppliedConfig extends TenantModel {
  static override tableName = 'appliedConfigs';
  static override jsonAttributes = ['scheduleIds'];

  declare applicationId: string;
  declare domainId: string | null;
  /** The app's name in the file. */
  declare name: string;
  /** Encrypted, because the digest of a password would allow offline guessing. */
  declare sealedDigests: string;
  declare scheduleIds: [scheduleKey: string, scheduleId: string][];

  decryptDigests(vault: Vault): Digests {
    return new Map(vault.open<[string, string | null][]>(this.sealedDigests, this.applicationId));
  }
}
