import { type AppType, type AppView, DEFAULT_DURATION_SECONDS } from '../../../contracts/rest/apps.ts';
import { parseDisallowedActions } from '../../../policy/unsafe-actions.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class App extends TenantModel {
  static override tableName = 'apps';
  static override jsonAttributes = ['skippedOperations'];

  declare name: string;
  declare description: string;
  declare type: AppType;
  declare framework: string | null;
  declare domainId: string | null;
  declare extraDomainIds: string[];
  declare supportOrigins: string[];
  declare allowedActions: string[];
  declare disallowedActions: string | null;
  declare startPaths: string[];
  declare schemaUrls: string[];
  declare repositoryId: string | null;
  declare sourcePaths: string[];
  declare disabledChecks: string[];
  declare maxDurationSeconds: number | null;
  /** The SHA-256 of the schema files that were imported last, newest first. */
  declare schemaDigests: string[];
  /** The operations of uploaded schemas that could not be imported, newest first. */
  declare skippedOperations: { item: string; reason: string }[];
  declare versionUrl: string | null;
  declare updatedAt: string;

  getMaxDurationSeconds() {
    return this.maxDurationSeconds ?? DEFAULT_DURATION_SECONDS;
  }

  toAuditSubject() {
    return { type: 'app', id: this.id, name: this.name };
  }

  toView(): AppView {
    const { rules, readOnlyBecause } = parseDisallowedActions(this.disallowedActions ?? '');
    return {
      id: this.id,
      name: this.name,
      description: this.description,
      type: this.type,
      framework: this.framework,
      domainId: this.domainId,
      disallowedActions: this.disallowedActions,
      enforcedRules: rules,
      readOnly: readOnlyBecause !== null,
      readOnlyBecause,
      extraDomainIds: this.extraDomainIds,
      supportOrigins: this.supportOrigins,
      allowedActions: this.allowedActions,
      startPaths: this.startPaths,
      schemaUrls: this.schemaUrls,
      repositoryId: this.repositoryId,
      sourcePaths: this.sourcePaths,
      disabledChecks: this.disabledChecks,
      maxDurationSeconds: this.maxDurationSeconds,
      versionUrl: this.versionUrl,
      createdAt: this.createdAt,
      updatedAt: this.updatedAt,
    };
  }
}
