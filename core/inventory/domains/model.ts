import type { Environment } from '../../../contracts/common.ts';
import type { ClientCertificate, Credential, LoginHint } from '../../../contracts/credentials.ts';
import type { DomainView } from '../../../contracts/rest/domains.ts';
import { TenantModel } from '../../platform/db/model.ts';
import type { Vault } from '../../platform/vault.ts';
import { getTxtRecordName } from './origin.ts';

const DEFAULT_REQUESTS_PER_SECOND = { production: 10, staging: 50, disposable: 200 };

export interface DomainSecrets {
  credentials: Credential[];
  headers: Record<string, string>;
}

/** Fields that the owner set on a credential take precedence over `hint`. */
export const applyLoginHint = (credentials: Credential[], hint: LoginHint | null): Credential[] =>
  credentials.map((credential) => (credential.type === 'password' ? { ...hint, ...credential } : credential));

export class Domain extends TenantModel {
  static override tableName = 'domains';
  static override jsonAttributes = ['roles', 'clientCertificateSummary'];

  declare url: string;
  declare token: string;
  declare verifiedAt: string | null;
  declare environment: Environment | null;
  declare requestsPerSecond: number | null;
  declare pentestEnabled: boolean;
  declare sealedSecrets: string | null;
  declare secretsUpdatedAt: string | null;
  declare roles: DomainView['roles'];
  declare headerNames: string[];
  declare caCertificate: string | null;
  declare sealedClientCertificate: string | null;
  declare clientCertificateSummary: DomainView['clientCertificateSummary'];
  declare loginHint: LoginHint | null;

  getVerificationRecord() {
    return { name: getTxtRecordName(this.url), value: `assay-verification=${this.token}` };
  }

  toAuditSubject() {
    return { type: 'domain', id: this.id, name: this.url };
  }

  getRequestsPerSecond() {
    return this.requestsPerSecond ?? DEFAULT_REQUESTS_PER_SECOND[this.environment ?? 'production'];
  }

  decryptSecrets(vault: Vault): DomainSecrets {
    return this.sealedSecrets ? vault.open(this.sealedSecrets, this.id) : { credentials: [], headers: {} };
  }

  decryptClientCertificate(vault: Vault): ClientCertificate | null {
    return this.sealedClientCertificate ? vault.open(this.sealedClientCertificate, this.id) : null;
  }

  toView(): DomainView {
    return {
      id: this.id,
      url: this.url,
      verified: this.verifiedAt !== null,
      verifiedAt: this.verifiedAt,
      verification: this.getVerificationRecord(),
      environment: this.environment ?? 'production',
      environmentChosen: this.environment !== null,
      requestsPerSecond: this.getRequestsPerSecond(),
      pentestEnabled: this.pentestEnabled,
      roles: this.roles,
      headerNames: this.headerNames,
      secretsUpdatedAt: this.secretsUpdatedAt,
      caCertificate: this.caCertificate,
      clientCertificateSummary: this.clientCertificateSummary,
      createdAt: this.createdAt,
    };
  }
}
