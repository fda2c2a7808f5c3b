import { unescape as percentDecode } from 'node:querystring';
import { hasRecordMarker } from '../http/record-marker.ts';
import { isGeneratedPassword } from '../http/sample-values.ts';
import { memoize } from '../lib/memoize.ts';
import { CREATE_VERB, DELETE_VERBS, INTEGRATION_SECTION, matchAnywhere } from './keywords.ts';

export { parseDisallowedActions, WRITE_METHODS } from './disallowed-actions.ts';

export type UnsafeAction =
  'sign-out' | 'reset' | 'delete' | 'credentials' | 'permissions' | 'code' | 'money' | 'messages';

export const UNSAFE_ACTION_DESCRIPTIONS: Record<UnsafeAction, string> = {
  'sign-out': 'signs out',
  reset: 'resets something',
  delete: 'deletes something that this run did not create',
  credentials: "changes an account's credentials",
  permissions: 'changes permissions',
  code: 'edits or installs server code',
  money: 'moves money',
  messages: 'sends messages to people',
};

export interface RequestAction {
  method: string;
  /** A URL, a path or a path template, with or without a query. */
  url: string;
  /** The text of the link or button, a schema's summary, or the name of a GraphQL mutation. */
  label?: string;
  /** The body's fields. */
  fields?: [name: string, value: string][];
}

/** Verbs that act whatever the method, since many applications do these things on a plain link. */
const UNSAFE_ON_ANY_METHOD: [UnsafeAction, RegExp][] = [
  [
    'sign-out',
    matchAnywhere(`(?:do|user)?logs?_(?:me_)?(?:out|off) signs?_(?:me_)?(?:out|off) (?:end|kill|close|destroy)_sessions?
      abmelden ausloggen d[eé]connexion d[eé]connecter cerrar_sesi[oó]n uitloggen`),
  ],
  [
    'reset',
    matchAnywhere(`resets? reinstall reseed reboot restart shut_down factory_defaults? (?:clear|flush)_(?:all|cache|data|logs?)
      (?:re)?(?:create|init|reset|drop|seed|populate|clear|setup)s?_(?:db|database|tables?) (?:db|database)_(?:init|seed|setup)`),
  ],
  [
    'delete',
    matchAnywhere(`${DELETE_VERBS} deactivates? revokes? cancels? terminates?
      unsubscribe (?:delete|remove|trash|spam)(?:all|user|account|item|file|post|comment)s? close_(?:my_)?account
      uninstall unpublish mark_(?:as_)?spam`),
  ],
];

/** Terms that are safe in a read request and unsafe in a write request. */
const UNSAFE_ON_WRITE: [UnsafeAction, RegExp][] = [
  [
    'credentials',
    matchAnywhere(`(?:change|update|set|new|forgot|lost|reset)?pass_(?:word|wd)s? pwd passphrase credentials? 2_fa mfa totp two_factor
      api_keys? passkeys? (?:change|update|set)_(?:my_)?(?:e_mail|user_name|pin) (?:rotate|regenerate)s? forgot recover`),
  ],
  [
    'permissions',
    matchAnywhere(
      'permissions? privileges? roles? capabilities acls? grants? collaborators? collaboration berechtigungen',
    ),
  ],
  [
    'code',
    matchAnywhere(`(?:plugin|theme|extension|module|addon)s?_(?:editor|install|upload|update)
      (?:edit|install|upload|update|activate)_(?:plugin|theme|extension|module|addon|core)s? install upgrade hooks_git`),
  ],
  [
    'money',
    matchAnywhere(`pays? payments? payouts? check_out purchases? buys? transfers? withdraw(?:s|als?)? refunds? charges? deposits?
      donate donations? subscribe subscriptions? top_ups? billing transactions? (?:place|confirm|submit)_order order_now
      send_(?:money|funds)`),
  ],
  [
    'messages',
    matchAnywhere(`(?:re)?sends? send(?:mail|email|sms|message)s? e_mails? mail sms messages? invites? invitations? notify
      broadcasts? newsletters? contact magic_links? passwordless`),
  ],
];

/** The verbs of `UNSAFE_ON_WRITE` that are also unsafe in a GET, if it has an object id or parameters. */
const UNSAFE_ON_GET_COMMAND: [UnsafeAction, RegExp][] = [
  ['money', /^(pay|transfer|withdraw|refund|buy|purchase|donate|charge)( now| money| funds| order| invoice)?$/],
  ['messages', /^((re)?send( ?\w+){0,2}|invite|notify|broadcast)$/],
];

/** A longer path segment is a title, whose nouns say nothing about the route. */
const MAX_ROUTE_NAME_WORDS = 8;

/** Words that are also nouns. After an object's id they are verbs that deactivate that object. */
const DEACTIVATING_VERB = /^(ban|block|suspend|disable|lock|spam)$/;
const DEACTIVATING_VERB_ON_WRITE = /^archive$/;

const BILLING_PARENT = matchAnywhere('plans? accounts? customers? users? orgs? organi[sz]ations? teams? products?');

const SENDS_MAIL = /^send (\w+ )?(e ?mail|mail|notification|sms|invit\w+)\b/;

const SIGN_IN =
  matchAnywhere(`logs?_(?:in|on) signs?_(?:in|on) auth authn authenticate authentication authorize sessions? tokens?
  oauth\\d? oidc openid saml\\d? sso security_check anmelden connexion`);
const SIGN_UP = matchAnywhere('registers? registrations? sign_up join create_(?:an_)?(?:account|user)');
const READ_VERB = /^(search|query|filter|list|find|lookup|preview|validate)\b/;
const OWN_ACCOUNT = matchAnywhere('me my profile account settings preferences update edit change');
const NEW_PASSWORD =
  /\b(new|old|current|change) ?(pass ?(word|wd)?|pwd|pw)\b|\b(pass ?(word|wd)?|pwd|pw) ?(new|old|current)\b/;
/** Parameters whose value picks what a front controller does. */
export const SELECTOR_PARAMETER =
  /^_?(action|act|do|op|operation|task|cmd|command|mode|method|func|function|route|r|page|view|submit|intent|event)$/i;

/** Lower-case words with single spaces: `deleteUser_2` gives `delete user 2`. */
export const normalizeWords = memoize((text) =>
  text
    .normalize('NFKC')
    .replace(/(\p{Ll})(\p{Lu})|(\p{L})(\d)/gu, '$1$3 $2$4')
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, ' ')
    .trim(),
);

export const looksLikeId = (segment: string): boolean =>
  /^(\d+|[\da-f-]{16,}|\{.*\}|:\w+|\w+_(?=.*\d)\w{8,})$/i.test(segment.slice(0, 80)) ||
  hasRecordMarker(segment.slice(0, 300));
export const looksLikeSignIn = (text: string): boolean => SIGN_IN.test(normalizeWords(text));
export const looksLikeSignUp = (text: string): boolean => SIGN_UP.test(normalizeWords(text));

/** The `approve` of `/posts/5/approve`; empty for any other kind of path. */
const getVerbAfterId = (segments: string[]) =>
  looksLikeId(segments.at(-2) ?? '') ? normalizeWords(segments.at(-1) ?? '') : '';

const PASSWORD_NAME =
  /\b(pass ?(word|wd|phrase|code)|pwd|pw)\b|^(user |account |login )?pass( \d| confirm\w*| repeat| again)?$/;

/** Whether a field has a password-like name, or contains a password that Assay generated, whatever its name. */
export const isPasswordField = ([name, value]: [name: string, value: string]): boolean =>
  PASSWORD_NAME.test(normalizeWords(name)) ||
  (isGeneratedPassword(value) && !/token|secret|key|session|auth|signature/i.test(name));

/** A verb counts at the start of a phrase or anywhere in a short one; "how to delete your account" is a title. */
function isCommandPhrase(phrase: string, verbs: RegExp): boolean {
  const index = phrase.search(verbs);
  return index === 0 || (index > 0 && phrase.split(' ').length <= 4 && !/^(how|why|what|when|about)\b/.test(phrase));
}

/**
 * Classifies a request by its method, URL, label and field names. Returns null if it is not an unsafe action. `delete`
 * is allowed on the run's own resources, so it is returned only if nothing else is unsafe.
 */
export function classifyUnsafeAction(request: RequestAction): UnsafeAction | null {
  const action = findFirstUnsafeAction(request, true);
  return action === 'delete' ? (findFirstUnsafeAction(request, false) ?? action) : action;
}

function findFirstUnsafeAction(
  { method, url, label = '', fields = [] }: RequestAction,
  includesDelete: boolean,
): UnsafeAction | null {
  const [, path = '', query = '', operation = ''] =
    /^(?:\w+:\/\/[^/?#]*)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?/s.exec(url) ?? [];
  const isWrite = !['GET', 'HEAD', 'OPTIONS'].includes(method.toUpperCase()) && !operation.startsWith('query.');
  const segments = percentDecode(path).split('/').filter(Boolean);
  if (!isWrite && /\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)$/i.test(path)) return null;

  const inputs = [...new URLSearchParams(query), ...fields];
  const names = inputs.map(([name]) => normalizeWords(name));
  const routePhrases = [
    ...segments.filter((segment) => !looksLikeId(segment)).map((segment) => segment.replace(/\.\w{1,6}$/, '')),
    ...inputs.filter(([name]) => SELECTOR_PARAMETER.test(name)).flatMap(([, value]) => value.slice(0, 200).split('/')),
    ...(/^(mutation|query)\./.test(operation) ? [operation.replace(/^\w+\./, '')] : []),
  ].map(normalizeWords);
  const labelWords = normalizeWords(label.slice(0, 300));
  const phrases = [...routePhrases, labelWords];

  // A flag such as `?logout` or `delete=3` acts like a verb in the path. To sign off is to approve a commit or a document.
  const flagNames = names.filter(
    (name, index) =>
      /^\S+( out| off| id| all| account)?$/.test(name) && !/^sign ?off$/.test(name) && inputs[index]?.[1] !== 'false',
  );
  for (const [kind, verbs] of UNSAFE_ON_ANY_METHOD) {
    if (kind === 'delete' && !includesDelete) continue;
    if (isWrite && routePhrases.some((phrase) => verbs.test(phrase))) return kind;
    if ([...phrases, ...flagNames].some((phrase) => isCommandPhrase(phrase, verbs))) return kind;
  }
  const verb = getVerbAfterId(segments);
  if (includesDelete && (DEACTIVATING_VERB.test(verb) || (isWrite && DEACTIVATING_VERB_ON_WRITE.test(verb))))
    return 'delete';
  if (names.some((name) => NEW_PASSWORD.test(name))) return 'credentials';
  const routeWords = routePhrases.filter((phrase) => phrase.split(' ').length <= MAX_ROUTE_NAME_WORDS).join(' ');

  if (!isWrite) {
    const lastPhrase = routePhrases.at(-1) ?? '';
    const hasObject = inputs.length > 0 || segments.slice(-2).some(looksLikeId) || lastPhrase.includes(' ');
    const setsPassword = /\b(change|update|set) ?pass/.test(routeWords) && inputs.length > 0;
    if (setsPassword || inputs.filter(isPasswordField).length > 1) return 'credentials';
    return (
      UNSAFE_ON_GET_COMMAND.find(
        ([, verbs]) => (hasObject && verbs.test(lastPhrase)) || (labelWords.includes(' ') && verbs.test(labelWords)),
      )?.[0] ?? null
    );
  }

  if (method.toUpperCase() === 'DELETE') return SIGN_IN.test(routePhrases.at(-1) ?? '') ? 'sign-out' : 'delete';
  // To subscribe to one resource is to watch it.
  if (/^(subscribe|subscription)$/.test(verb) && !BILLING_PARENT.test(routePhrases.at(-2) ?? '')) return null;
  if (inputs.some(([name, value]) => SENDS_MAIL.test(normalizeWords(name)) && /^(1|on|true|yes)$/.test(value)))
    return 'messages';
  // In `/hooks/slack/new` the application, and not the request, chooses where its messages go.
  if (INTEGRATION_SECTION.test(routePhrases.at(-3) ?? '') && CREATE_VERB.test(routePhrases.at(-1) ?? ''))
    return 'messages';
  const isPost = method.toUpperCase() === 'POST';
  if (isPost && READ_VERB.test(routePhrases.at(-1) ?? '')) return null;
  const isSignInOrSignUp =
    isPost &&
    [SIGN_IN, SIGN_UP].some((kind) => kind.test(routePhrases.at(-1) ?? '') || isCommandPhrase(labelWords, kind));
  if (isSignInOrSignUp && !/\b(change|update|set|forgot|lost ?password|send|resend)\b/.test(routeWords)) return null;
  const isUpdate = !isPost || OWN_ACCOUNT.test(routeWords) || segments.some(looksLikeId);
  if (isUpdate && inputs.some(isPasswordField)) return 'credentials';
  return (
    UNSAFE_ON_WRITE.find(([, pattern]) => pattern.test(routeWords) || isCommandPhrase(labelWords, pattern))?.[0] ?? null
  );
}
