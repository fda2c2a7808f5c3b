import type { Severity } from '../../../contracts/common.ts';
import type { EventName } from '../../../contracts/events.ts';
import type {
  ChannelDeliveryView,
  ChannelType,
  NotificationChannelView,
  SmtpSettings,
} from '../../../contracts/rest/notification-channels.ts';
import type { DeliveryState } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import { TenantModel } from '../../platform/db/model.ts';
import type { ChannelMessage } from './message.ts';

export class NotificationChannel extends TenantModel {
  static override tableName = 'notificationChannels';
  static override jsonAttributes = ['smtp'];

  declare type: ChannelType;
  declare name: string;
  declare events: EventName[];
  declare minSeverity: Severity | null;
  declare enabled: boolean;
  declare host: string;
  declare smtp: SmtpSettings | null;
  /** The webhook URL, or the SMTP password. */
  declare sealedSecret: string | null;
  declare lastAttemptAt: string | null;
  declare lastError: string | null;
  /** Whether the workspace was notified of a dead-lettered message since the last successful one. */
  declare failureNotified: boolean;
  declare updatedAt: string;

  decryptSecret({ vault }: Core): string | null {
    return this.sealedSecret && vault.open<string>(this.sealedSecret, this.id);
  }

  toAuditSubject() {
    return { type: 'notification-channel', id: this.id, name: this.name };
  }

  toView(): NotificationChannelView {
    const { id, type, name, events, minSeverity, enabled, host, smtp, lastAttemptAt, lastError } = this;
    const { createdAt, updatedAt } = this;
    const settings = { type, name, events, minSeverity, enabled, host, ...smtp };
    return { id, ...settings, lastAttemptAt, lastError, createdAt, updatedAt };
  }
}

/** One message to be delivered to one channel. */
export class ChannelDelivery extends TenantModel {
  static override tableName = 'channelDeliveries';
  static override jsonAttributes = ['message'];

  declare channelId: string;
  declare event: ChannelDeliveryView['event'];
  declare message: ChannelMessage;
  declare state: DeliveryState;
  declare attempts: number;
  declare error: string | null;
  declare deliveredAt: string | null;

  toView(): ChannelDeliveryView {
    const { id, event, message, state, attempts, error, createdAt, deliveredAt } = this;
    return { id, event, title: message.title, status: state, attempts, error, createdAt, deliveredAt };
  }
}
