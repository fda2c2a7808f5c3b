import {
  CALLBACK,
  getBodyEncoding,
  JWT_MUTATIONS,
  NONCE,
  PASSWORD,
  type Proof,
  type ProofStep,
  RECORD_MARKER,
  UNIQUE,
} from '../contracts/proof.ts';
import { transcodeForm } from './charset.ts';
import { CODECS } from './codecs/index.ts';
import { buildCaptureAssignment, buildCookieMerge, buildCookieUpdate, CAPTURE_FUNCTIONS } from './curl-captures.ts';
import { WEBSOCKET_COMMAND, WEBSOCKET_FUNCTION } from './curl-websocket.ts';
import { GENERATED_PASSWORD_PREFIX } from './sample-values.ts';
import { escapeHex, formatComment, quoteShell, quoteWithPlaceholders } from './shell-words.ts';
import { isWebSocketRequest } from './websocket.ts';

/** A header that carries a role's session, and the shell variable that stands for its value. */
type SessionHeader = { role: string; header: string; variable: string };

/** The body of each shell function `assay_NAME`. A script defines those that it calls. */
const SHELL_FUNCTIONS = [
  ...CODECS.map(({ name, shellEncoder }) => [name, shellEncoder]),
  ...Object.entries(CAPTURE_FUNCTIONS),
];

function getSessionHeaders(proof: Proof): SessionHeader[] {
  const sessions: SessionHeader[] = [];
  for (const role of new Set(proof.steps.flatMap((step) => step.role ?? []))) {
    for (const header of proof.sessions?.find((session) => session.role === role)?.headers ?? ['cookie']) {
      let variable = `${role}_${header}`.toUpperCase().replace(/[^A-Z0-9]+/g, '_');
      if (!/^[A-Z]/.test(variable)) variable = `ROLE_${variable}`;
      while (sessions.some((other) => other.variable === variable)) variable += '_2';
      sessions.push({ role, header: header.toLowerCase(), variable });
    }
  }
  return sessions;
}

function formatSessionValue({ token }: ProofStep, variable: string): string {
  if (!token) return `"$${variable}"`;
  const [pattern, replacement] = JWT_MUTATIONS[token];
  return `"$(printf %s "$${variable}" | sed -E ${quoteShell(`s/${pattern}/${replacement.replace('$', '\\')}/g`)})"`;
}

const findCookieVariable = (step: ProofStep, sessions: SessionHeader[]) =>
  sessions.find(({ role, header }) => role === step.role && header === 'cookie')?.variable;

function buildHeaderArguments(step: ProofStep, sessions: SessionHeader[], hasMergedCookies: boolean): string[] {
  const roleSessions = sessions.filter(({ role }) => role === step.role);
  const stepHeaders = step.headers.map(([name, value]) => {
    if (hasMergedCookies && name.toLowerCase() === 'cookie') return `"cookie: $assay__cookie"`;
    // curl drops a header that is written `name:`, and sends an empty one for `name;`.
    return quoteWithPlaceholders(value ? `${name}: ${value}` : `${name};`, 'none', step.encodedValues);
  });
  const sessionHeaders = roleSessions
    .filter(({ header }) => !step.headers.some(([name]) => name.toLowerCase() === header))
    .map(({ header, variable }) => quoteShell(`${header}: `) + formatSessionValue(step, variable));
  return [...sessionHeaders, ...stepHeaders].map((header) => `-H ${header}`);
}

function buildCurlCommand(step: ProofStep, headerArguments: string[], flags: string[]): string {
  const method = { GET: step.body === undefined ? [] : ['-X GET'], HEAD: ['--head'] }[step.method as string];
  const head = ['curl -sSi --globoff --path-as-is', ...flags, ...(method ?? [`-X ${step.method}`])].join(' ');
  const lines = [
    `${isWebSocketRequest(step) ? WEBSOCKET_COMMAND : head} ${quoteWithPlaceholders(step.url, 'url', step.encodedValues)}`,
    ...headerArguments,
  ];
  if (step.body?.includes('\0')) {
    // No argument can hold a zero byte.
    const quoteEscaped = (text: string) => quoteShell(text.replace(/[\\\0]/g, escapeHex));
    lines.push(
      `--data-binary @<(printf %b ${quoteWithPlaceholders(step.body, getBodyEncoding(step), step.encodedValues, quoteEscaped)})`,
    );
  } else if (step.body !== undefined)
    lines.push(`--data-raw ${quoteWithPlaceholders(step.body, getBodyEncoding(step), step.encodedValues)}`);
  return lines.join(' \\\n  ');
}

const NEW_RECORD_MARKER = `assay_${RECORD_MARKER}=assay0$(od -An -N3 -tx1 /dev/urandom | tr -d ' \\n')`;

/** Whether later steps need something from the step's response, if only its cookies. */
const isSourceStep = ({ captures, prerequisite }: ProofStep) => Boolean(captures?.length || prerequisite);

function buildResponseCommands(step: ProofStep, curl: string, sessions: SessionHeader[]): string[] {
  const variable = findCookieVariable(step, sessions);
  return [
    `assay__response=$(${curl})`,
    // A CSRF token is often bound to a cookie that was set with it.
    ...(variable ? [buildCookieUpdate(variable)] : []),
    ...(step.captures ?? []).map((capture) => buildCaptureAssignment(capture, variable)),
  ];
}

/** Shell commands that replay a proof when pasted into bash or zsh. Sessions stay outside, as variables. */
export function renderCurl(proof: Proof): string {
  const sessions = getSessionHeaders(proof);
  // An anonymous user's CSRF token is bound to the cookie that was set with it.
  const needsJar = proof.steps.some((step) => !findCookieVariable(step, sessions) && isSourceStep(step));
  const steps = proof.steps.flatMap((step, index) => {
    const cookieVariable = findCookieVariable(step, sessions);
    const ownCookies = step.headers.find(([name]) => name.toLowerCase() === 'cookie')?.[1];
    const cookieMerge =
      ownCookies && (cookieVariable || needsJar)
        ? buildCookieMerge(quoteWithPlaceholders(ownCookies, 'none', step.encodedValues), cookieVariable)
        : '';
    // With a jar, curl would send a second `Cookie` header.
    const flags = needsJar && !cookieVariable && !cookieMerge ? ['-b "$assay__jar" -c "$assay__jar"'] : [];
    const curl = buildCurlCommand(transcodeForm(step), buildHeaderArguments(step, sessions, cookieMerge !== ''), flags);
    const timed = proof.assertion.kind === 'delay' ? 'time ' : '';
    const roleLabel = step.role === null ? 'anonymous' : `as ${step.role}`;
    return [
      '',
      formatComment(
        `${index + 1}. ${step.name} (${roleLabel}${step.browser ? '; Assay opened this response in a browser' : ''})`,
      ),
      ...(curl.includes(`$assay_${RECORD_MARKER}"`) ? [NEW_RECORD_MARKER] : []),
      ...(cookieMerge ? [cookieMerge] : []),
      ...(isSourceStep(step) ? buildResponseCommands(step, curl, sessions) : [`${timed}${curl}; echo`]),
    ];
  });
  const isUsed = (text: string) => steps.some((line) => line.includes(text));
  return [
    ...sessions.map(({ role, header, variable }) =>
      formatComment(`Set ${variable} to the value of the ${header} header in a signed-in request of ${role}.`),
    ),
    ...(isUsed(`$assay_${CALLBACK}"`)
      ? [formatComment(`Set assay_${CALLBACK} to the URL of a listener whose requests you can see.`)]
      : []),
    ...(proof.lookFor ? [formatComment(`Look for: ${proof.lookFor}`)] : []),
    ...(needsJar ? ['assay__jar=$(mktemp)'] : []),
    ...[NONCE, UNIQUE].flatMap((name) => (isUsed(`$assay_${name}"`) ? `assay_${name}=1$RANDOM$RANDOM` : [])),
    ...(isUsed(`$assay_${PASSWORD}"`)
      ? [`assay_${PASSWORD}=${GENERATED_PASSWORD_PREFIX}$(od -An -N10 -tx1 /dev/urandom | tr -d ' \\n')`]
      : []),
    ...SHELL_FUNCTIONS.flatMap(([name, body]) => (isUsed(`assay_${name} `) ? `assay_${name}() { ${body}; }` : [])),
    ...(proof.steps.some(isWebSocketRequest) ? [WEBSOCKET_FUNCTION] : []),
    ...steps,
  ]
    .join('\n')
    .trimStart();
}
