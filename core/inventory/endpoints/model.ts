import { hash } from 'node:crypto';
import type { HttpMethod } from '../../../contracts/common.ts';
import type { Effect } from '../../../contracts/effect.ts';
import type { EndpointView } from '../../../contracts/rest/endpoints.ts';
import type { EndpointSpec, EndpointType, Objective, RequestTemplate } from '../../../contracts/surface.ts';
import { stripParameterNames as pathShape } from '../../../http/path-template.ts';
import { classifyEndpoint } from '../../../policy/classify-endpoint.ts';
import { TenantModel } from '../../platform/db/model.ts';

/** Computes an endpoint's identity within its app. `/orders/{id}` and `/orders/{orderId}` have the same key. */
export const computeEndpointKey = (origin: string, method: string, path: string) =>
  hash('sha256', JSON.stringify([origin, method, pathShape(path)]), 'base64url');

/** Rows store the app's primary origin as an empty string, so that they stay valid when its domain changes. */
export const toStoredOrigin = (origin: string, primaryOrigin: string) => (origin === primaryOrigin ? '' : origin);

/** Omits `effect`, because only the owner may set it and `spec` may come from a sandbox or a schema. */
export function toStoredSpec({ effect: _, ...spec }: EndpointSpec, primaryOrigin: string): EndpointSpec {
  const { formPage } = spec.recipe;
  const requestTemplate = formPage?.startsWith(`${primaryOrigin}/`)
    ? { ...spec.recipe, formPage: formPage.slice(primaryOrigin.length) }
    : spec.recipe;
  return { ...spec, origin: toStoredOrigin(spec.origin, primaryOrigin), recipe: requestTemplate };
}

export class Endpoint extends TenantModel {
  static override tableName = 'endpoints';
  static override jsonAttributes = ['recipe', 'objectives'];

  declare applicationId: string;
  /** Empty for the app's primary origin. */
  declare origin: string;
  declare method: HttpMethod;
  declare path: string;
  /** The endpoint key; see `computeEndpointKey`. */
  declare shape: string;
  declare description: string;
  declare type: EndpointType;
  declare authRequired: boolean | null;
  /** The request template. */
  declare recipe: RequestTemplate;
  declare riskScore: number;
  declare objectives: Objective[];
  declare location: string | null;
  declare startLineNumber: number | null;
  declare endLineNumber: number | null;
  declare excludedFromScan: boolean;
  declare exclusionReason: string | null;
  /** The effect that the owner set, which replaces Assay's own classification. */
  declare ownerEffect: Effect | null;
  /** True when `ownerEffect` came from the `--config` file of `assay scan`. */
  declare effectFromConfig: boolean;
  declare updatedAt: string;

  toSpec(primaryOrigin: string): EndpointSpec {
    const { method, path, type, description, authRequired } = this;
    const { formPage } = this.recipe;
    const requestTemplate = formPage?.startsWith('/')
      ? { ...this.recipe, formPage: primaryOrigin + formPage }
      : this.recipe;
    return {
      origin: this.origin || primaryOrigin,
      method,
      path,
      type,
      description,
      authRequired,
      effect: this.ownerEffect,
      recipe: requestTemplate,
    };
  }

  toAuditSubject() {
    return { type: 'endpoint', id: this.id, name: `${this.method} ${this.path}` };
  }

  toView(): EndpointView {
    // The classification does not depend on the origin.
    const { effect, evidence } = classifyEndpoint(this.toSpec(''));
    return {
      id: this.id,
      applicationId: this.applicationId,
      endpoint: this.path,
      method: this.method,
      origin: this.origin || null,
      description: this.description,
      type: this.type,
      authRequired: this.authRequired ?? false,
      inputs: this.recipe.inputs.map(({ position, name }) => ({ position, name })),
      effect,
      effectEvidence: evidence,
      effectSetByOwner: this.ownerEffect !== null,
      riskScore: this.riskScore,
      objectives: this.objectives.map(({ text }) => text),
      objectivesCount: this.objectives.length,
      location: this.location,
      startLineNumber: this.startLineNumber,
      endLineNumber: this.endLineNumber,
      excludedFromScan: this.excludedFromScan,
      exclusionReason: this.exclusionReason,
      createdAt: this.createdAt,
      updatedAt: this.updatedAt,
    };
  }
}
