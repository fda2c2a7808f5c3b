/** The API fields whose label in the console is not their name in words. */
const FIELD_LABELS = new Map([
  ['applicationId', 'App'],
  ['baseUrl', 'URL'],
  ['caCertificate', 'Certificate authority'],
  ['checkIds', 'Checks'],
  ['clientId', 'Client ID'],
  ['commitBufferSeconds', 'Seconds to wait for more commits'],
  ['cwes', 'CWE IDs'],
  ['dayOfMonth', 'Day of the month'],
  ['deploySeconds', 'Seconds to wait for the deployment'],
  ['extraDomainIds', 'Other domains'],
  ['hookSecret', 'Webhook secret'],
  ['login', 'Sign-in details'],
  ['loginUrl', 'Sign-in URL'],
  ['matcher', 'Pattern'],
  ['previewApplicationId', 'App that previews deploy'],
  ['pullRequestScans', 'Pull requests'],
]);

/** Formats an API field name for display: `previewUrl` becomes "Preview URL". */
export const formatFieldName = (field: string) =>
  FIELD_LABELS.get(field) ??
  field
    .replace(/Id$/, '')
    .replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replace(/\b(?:url|totp)(?=s?\b)|^./g, (text) => text.toUpperCase());
