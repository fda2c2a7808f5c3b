import type { Severity } from '../../../contracts/common.ts';
import { type RepositorySource, SOURCE_HOSTS } from '../../../contracts/repository.ts';
import type { RepositoryView } from '../../../contracts/rest/repositories.ts';
import type { Config } from '../../platform/config.ts';
import { TenantModel } from '../../platform/db/model.ts';
import type { Vault } from '../../platform/vault.ts';

export interface RepositorySecrets {
  token?: string;
  username?: string | null;
  hookSecret: string;
}

export class Repository extends TenantModel {
  static override tableName = 'repositories';

  declare source: RepositorySource;
  declare repoId: string | null;
  declare owner: string | null;
  declare name: string;
  declare url: string | null;
  declare defaultBranch: string | null;
  declare targetBranch: string | null;
  declare sealedSecrets: string | null;
  declare caCertificate: string | null;
  /** The latest upload of a zip. */
  declare archiveId: string | null;
  /** A directory on the machine that runs `assay scan`. The API never sets it. */
  declare folder: string | null;
  declare commitScans: boolean;
  declare commitBufferSeconds: number;
  declare deploySeconds: number;
  declare pullRequestScans: RepositoryView['pullRequestScans'];
  declare previewUrl: string | null;
  declare previewApplicationId: string | null;
  declare scanForks: boolean;
  declare failOn: Severity;
  declare updatedAt: string;

  toAuditSubject() {
    return { type: 'repository', id: this.id, name: this.name };
  }

  decryptSecrets(vault: Vault): RepositorySecrets {
    return vault.open(this.sealedSecrets ?? '', this.id);
  }

  toView({ publicUrl }: Config): RepositoryView {
    return {
      id: this.id,
      source: this.source,
      repoId: this.repoId && /^\d+$/.test(this.repoId) ? Number(this.repoId) : this.repoId,
      owner: this.owner,
      name: this.name,
      url: this.url,
      defaultBranch: this.defaultBranch,
      targetBranch: this.targetBranch,
      caCertificate: this.caCertificate,
      commitScans: this.commitScans,
      commitBufferSeconds: this.commitBufferSeconds,
      deploySeconds: this.deploySeconds,
      pullRequestScans: this.pullRequestScans,
      previewUrl: this.previewUrl,
      previewApplicationId: this.previewApplicationId,
      scanForks: this.scanForks,
      failOn: this.failOn,
      hookUrl:
        this.source === 'Zip' ? null : `${publicUrl}/webhooks/${SOURCE_HOSTS[this.source].webhookSlug}/${this.id}`,
      createdAt: this.createdAt,
      updatedAt: this.updatedAt,
    };
  }
}

/** One upload of a zip. A run keeps the one that it started with. */
export class Archive extends TenantModel {
  static override tableName = 'archives';

  declare repositoryId: string;
  declare bytes: Buffer;
}
