import {
  DEFAULT_SMTP_PORTS,
  type NotificationChannelPatch,
  type SmtpSettings,
} from '../../../contracts/rest/notification-channels.ts';
import { HttpRequestError, resolveAllowedAddresses } from '../../../net/guard.ts';
import { validateCaCertificate } from '../../inventory/domains/domains.ts';
import type { Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { getReceiverGuardOptions, validateReceiverUrl } from '../webhooks/url.ts';
import type { NotificationChannel } from './model.ts';

type DestinationFields = Omit<NotificationChannelPatch, 'name' | 'events' | 'minSeverity' | 'enabled'>;
type Destination = Pick<NotificationChannel, 'host' | 'smtp' | 'sealedSecret'>;
/** A stored channel, or the `id` and `type` of a new one. */
type CurrentChannel = Pick<NotificationChannel, 'id' | 'type'> & Partial<Destination>;

async function resolveWebhook(
  core: Core,
  { id, type }: CurrentChannel,
  { url = '', ...smtpFields }: DestinationFields,
) {
  const [smtpField] = Object.keys(smtpFields);
  if (smtpField) throw createBadRequestError(`${smtpField} is not a setting of a ${type} channel`);
  const validatedUrl = await validateReceiverUrl(url, getReceiverGuardOptions(core));
  return { host: new URL(validatedUrl).host, smtp: null, sealedSecret: core.vault.seal(validatedUrl, id) };
}

async function resolveSmtpServer(core: Core, current: CurrentChannel, fields: DestinationFields) {
  const { url, host = current.host ?? '', password, ...settings } = fields;
  if (url) throw createBadRequestError('url is not a setting of an smtp channel');
  const security = settings.security ?? current.smtp?.security ?? (settings.port === 465 ? 'tls' : 'starttls');
  const defaults = {
    port: DEFAULT_SMTP_PORTS[security],
    security,
    username: null,
    from: '',
    to: [],
    caCertificate: null,
  };
  const smtp: SmtpSettings = { ...defaults, ...current.smtp, ...settings };
  if (settings.caCertificate) validateCaCertificate(settings.caCertificate);

  const isNewServer = host !== current.host || smtp.port !== current.smtp?.port;
  const keepsPassword = password === undefined && Boolean(current.sealedSecret) && smtp.username !== null;
  // Otherwise whoever may edit the channel could have the stored password sent to a server of their own.
  if (keepsPassword && (isNewServer || smtp.caCertificate !== current.smtp?.caCertificate))
    throw createBadRequestError('password must be entered again when host, port or caCertificate changes');
  if (Boolean(smtp.username) !== (keepsPassword || Boolean(password)))
    throw createBadRequestError('username and password must be set together');
  if (smtp.username && security === 'none')
    throw createBadRequestError('security must be starttls or tls, or the password would be sent unencrypted');

  if (isNewServer) {
    await resolveAllowedAddresses(host, smtp.port, getReceiverGuardOptions(core)).catch((error) => {
      throw error instanceof HttpRequestError ? createBadRequestError(`host: ${error.message}`) : error;
    });
  }
  const storedPassword = (keepsPassword && current.sealedSecret) || null;
  return { host, smtp, sealedSecret: password ? core.vault.seal(password, current.id) : storedPassword };
}

/** Applies `fields` to a channel's destination, validates the result, and returns its columns. */
export const resolveDestination = (
  core: Core,
  current: CurrentChannel,
  fields: DestinationFields,
): Promise<Destination> => (current.type === 'smtp' ? resolveSmtpServer : resolveWebhook)(core, current, fields);
