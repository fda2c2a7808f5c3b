import type { EventName } from '../../../contracts/events.ts';
import type { WebhookEndpointView } from '../../../contracts/rest/webhooks.ts';
import type { DeliveryState } from '../../../contracts/workflows.ts';
import type { AuditSubject } from '../../platform/audit.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class WebhookEndpoint extends TenantModel {
  static override tableName = 'webhookEndpoints';
  static override jsonAttributes = [];

  declare url: string;
  declare events: EventName[];
  declare enabled: boolean;
  declare description: string | null;
  declare sealedSecret: string;
  declare sealedPreviousSecret: string | null;
  declare previousSecretExpiresAt: string | null;
  declare lastAttemptAt: string | null;
  declare lastStatus: 'success' | 'failed' | null;
  declare lastResponseCode: number | null;
  declare consecutiveFailures: number;
  declare updatedAt: string;

  /** Named by its host alone, since a receiver's path often holds a token. */
  toAuditSubject(): Required<AuditSubject> {
    return { type: 'webhook-endpoint', id: this.id, name: new URL(this.url).host };
  }

  toView(): WebhookEndpointView {
    const { id, url, events, enabled, description, createdAt, updatedAt } = this;
    const { lastAttemptAt, lastStatus, lastResponseCode, consecutiveFailures } = this;
    const health = { lastAttemptAt, lastStatus, lastResponseCode, consecutiveFailures };
    return { id, url, events, enabled, description, health, createdAt, updatedAt };
  }
}

/** One event to be delivered to one endpoint. */
export class WebhookDelivery extends TenantModel {
  static override tableName = 'webhookDeliveries';

  declare endpointId: string;
  declare event: EventName;
  declare body: string;
  declare state: DeliveryState;
  /** The number of recorded attempts. */
  declare attempts: number;
  /** The id of the delivery that resent this one. */
  declare resentAs: string | null;
}
