// Turns the inputs that a handler reads into variants of its endpoint's request. The observed request stays as it is,
// since a guessed parameter could make the application reject it.
import type { SourceRoute, TaintPath, TaintSource } from '../../../contracts/source.ts';
import type { EndpointSpec, Input, InputRef } from '../../../contracts/surface.ts';
import { parseEndpointPath } from '../../../http/endpoint-key.ts';
import { listAllInputs } from '../../../http/request-template.ts';
import { getSampleText } from '../../../http/sample-values.ts';
import { applyVariant } from '../../../http/source-variants.ts';
import { classifyEndpoint } from '../../../policy/classify-endpoint.ts';
import { COMMAND_VERB } from '../../../policy/keywords.ts';
import {
  CREDENTIAL_HEADER_NAME,
  isCsrfTokenName,
  POSSIBLE_PASSWORD_NAME,
  POSSIBLE_SESSION_COOKIE_NAME,
} from '../../../policy/secret-names.ts';
import { classifyUnsafeAction, normalizeWords } from '../../../policy/unsafe-actions.ts';
import { isBodyPosition } from './locate.ts';

export const MAX_INPUTS = 40;
const MAX_VARIANTS = 8;
/** More than `MAX_VARIANTS`, because some are dropped for their effect. */
const MAX_CANDIDATES = 4 * MAX_VARIANTS;

/** Sending a parameter with such a name or value may be enough to trigger a destructive action. */
export const UNSAFE_ACTION_PATTERN =
  /delete|remove|drop|reset|purge|wipe|clear|destroy|log_?out|sign_?out|install|create_?db/i;
/** Headers that control the transport, the routing or the caching of a request. */
const TRANSPORT_HEADER =
  /^(host|connection|upgrade|expect|te|range|accept-encoding|transfer-encoding|(content|if|proxy|sec)-.*|.*method.*|x-(original|rewrite)-ur[li])$/i;
const HEADER_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export const buildSampleInput = ({ position, name }: InputRef, value = getSampleText(name)): Input => ({
  position,
  name,
  value,
});

export function canSendInput(method: string, { position, name }: InputRef): boolean {
  if (position === 'path' || UNSAFE_ACTION_PATTERN.test(name)) return false;
  if (position === 'header' || position === 'cookie')
    return HEADER_TOKEN.test(name) && !(position === 'header' && TRANSPORT_HEADER.test(name));
  return !(isBodyPosition(position) && ['GET', 'HEAD'].includes(method));
}

/** Whether a sample value would replace the role's session or its CSRF token. */
export const isCredentialInput = ({ position, name }: InputRef) =>
  isCsrfTokenName(name) ||
  (position === 'header'
    ? CREDENTIAL_HEADER_NAME
    : position === 'cookie'
      ? POSSIBLE_SESSION_COOKIE_NAME
      : POSSIBLE_PASSWORD_NAME
  ).test(name);

/** PHP's `$_REQUEST` and Express's `req.body` each stand for several positions. */
const isSameInput = (a: InputRef, b: InputRef) =>
  a.position === b.position && a.position === 'header'
    ? a.name.toLowerCase() === b.name.toLowerCase()
    : a.name === b.name &&
      (a.position === b.position || ![a, b].some(({ position }) => position === 'header' || position === 'cookie'));

/** Returns the inputs of `route`, without those of a PHP file that many pages include, such as a theme or a language. */
export function createInputSelector(routes: SourceRoute[]): (route: SourceRoute) => TaintSource[] {
  const pagesByFile = new Map<string, Set<string>>();
  for (const { path, inputs } of routes)
    for (const { place } of inputs) pagesByFile.getOrInsertComputed(place.file, () => new Set()).add(path);
  return ({ framework, inputs, place }) =>
    inputs.filter(
      ({ place: { file } }) => framework !== 'PHP' || file === place.file || pagesByFile.get(file)?.size === 1,
    );
}

/**
 * Returns the inputs to set in each further request to `endpoint`: one request for each branch in which a flow ends or
 * an unknown input is read, then one for each remaining constant that an input is compared with.
 */
export function buildSourceVariants(endpoint: EndpointSpec, reads: TaintSource[], flows: TaintPath[]): Input[][] {
  const { method, path, recipe } = endpoint;
  const knownInputs = listAllInputs(recipe);
  const bodyPosition = recipe.inputs.find(({ position }) => isBodyPosition(position))?.position;
  const toInput = (ref: InputRef, value?: string): Input => {
    const known = recipe.inputs.find((input) => isSameInput(input, ref));
    return buildSampleInput(
      known ?? { ...ref, position: (isBodyPosition(ref.position) && bodyPosition) || ref.position },
      value,
    );
  };
  const selectorNames = [...new URLSearchParams(parseEndpointPath(path).selector).keys()];
  const isSet = ({ position, name, value }: Input) =>
    recipe.inputs.some((input) => isSameInput(input, { position, name }) && String(input.value) === value);
  const canSet = (input: Input) =>
    canSendInput(method, input) &&
    !isCredentialInput(input) &&
    // Another value of a selector is another endpoint.
    !selectorNames.includes(input.name) &&
    !UNSAFE_ACTION_PATTERN.test(String(input.value)) &&
    // The gateway does not look for commands in headers and cookies.
    !classifyUnsafeAction({ method, url: '/', label: `${input.value}` }) &&
    !COMMAND_VERB.test(normalizeWords(`${input.value}`));

  const variants = new Map<string, Input[]>();
  /** `group` separates the variant from others with the same conditions. */
  function addVariant(when: TaintPath['when'], input?: InputRef | null, group = ''): void {
    const conditions = when
      .filter(({ position }) => position !== 'path')
      .map((condition) => toInput(condition, condition.equals));
    const changes = [
      ...new Map(
        conditions.filter((condition) => !isSet(condition)).map((condition) => [condition.name, condition]),
      ).values(),
    ];
    const isNew = input && canSendInput(method, input) && !knownInputs.some((known) => isSameInput(known, input));
    if (!changes.every(canSet) || !(isNew || changes.length)) return;
    const inputs = variants.getOrInsertComputed(group + JSON.stringify(changes), () => changes);
    if (isNew && inputs.length < MAX_INPUTS && !inputs.some((other) => isSameInput(other, input)))
      inputs.push(toInput(input));
  }

  // A credential is replaced only if it reaches a sink, and in a request of its own.
  for (const { when, input } of flows) addVariant(when, input, input && isCredentialInput(input) ? input.name : '');
  const ordinaryReads = reads.filter((read) => !isCredentialInput(read));
  for (const read of ordinaryReads) addVariant(read.when, read);
  for (const read of ordinaryReads) {
    for (const equals of read.comparedValues ?? []) {
      if (variants.size >= MAX_CANDIDATES) break;
      const when = [...read.when, { position: read.position, name: read.name, equals }];
      addVariant(when);
      // An allowlist guards code without selecting one value, so the inputs read beside it come along.
      for (const other of ordinaryReads) if (other.when.length === 0) addVariant(when, other);
    }
  }
  // A variant must not turn a read into a command, whatever effect the owner set for the observed request.
  const getEffect = (inputs: Input[]) =>
    classifyEndpoint({ ...endpoint, effect: null, recipe: applyVariant(recipe, inputs) }).effect;
  const effect = getEffect([]);
  return variants
    .values()
    .filter((inputs) => getEffect(inputs) === effect)
    .take(MAX_VARIANTS)
    .toArray();
}
