import type { KeyScope } from '../../../contracts/rest/route.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class ApiKey extends TenantModel {
  static override tableName = 'apiKeys';

  declare name: string;
  declare hash: string;
  /** The first characters, by which a person recognises the key. */
  declare prefix: string;
  declare scopes: KeyScope[];
  /** A user id; null if the operator created the key. */
  declare createdBy: string | null;
  declare adoptedBy: string | null;
  /** The membership of `adoptedBy`, or else of `createdBy`, whose role limits the key. Null once it has ended. */
  declare membershipId: string | null;
  declare lastUsedAt: string | null;
  declare revokedAt: string | null;
}
