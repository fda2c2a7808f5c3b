import type { InputPosition } from '../../../contracts/surface.ts';
import { getRuleMask } from './rules.ts';
import type { InterpreterState } from './state.ts';
import type { AbstractValue, CallSite, CodeSite, Taint } from './values.ts';
import { getConstant } from './values.ts';

/** Placeholders that handlers receive instead of the framework's request and response objects. */
export const REQUEST: AbstractValue = { path: 'request' };
export const RESPONSE: AbstractValue = { path: 'response' };

const mapPathsToPositions = (rows: Partial<Record<InputPosition, string>>, prefix: string) =>
  Object.entries(rows).flatMap(([position, names]) =>
    names.split(' ').map((name) => [prefix + name, position as InputPosition] as const),
  );

/** Access paths of the objects that contain inputs by name, with their input position. */
const INPUT_CONTAINERS = new Map([
  ...mapPathsToPositions(
    {
      query: 'query args GET values query_params nextUrl.searchParams URL.Query() Form',
      path: 'params view_args path_params',
      json: 'body json json() get_json() data',
      form: 'form form() POST formData() PostForm',
      header: 'headers Header',
      cookie: 'cookies COOKIES',
    },
    'request.',
  ),
  ...mapPathsToPositions(
    {
      query: '$_GET $_REQUEST URL(request).searchParams url.parse(request).query',
      form: '$_POST',
      cookie: '$_COOKIE',
      header: 'getallheaders()',
    },
    '',
  ),
]);

/** Access paths of unparsed parts of the request. A URL begins with the endpoint's own path. */
const RAW_INPUTS: [pattern: RegExp, position: InputPosition, textPrefix?: string][] = [
  [
    /^((\$_SERVER|request\.(META|environ))\.QUERY_STRING|request\.(query_string|url\.query|nextUrl\.search)|URL\(request\)\.search|url\.parse\(request\)\.search)$/,
    'query',
  ],
  [/^(\$_SERVER\.REQUEST_URI|request\.(originalUrl|full_path|get_full_path\(\)))$/, 'query', '/path?'],
  [/^request\.(get_data\(\)|body\(\)|text\(\)|rawBody)$/, 'json'],
];
const QUERY_STRING_PARSERS =
  /^(URLSearchParams|(querystring|qs)\.(parse|decode)|urllib\.parse\.parse_qs|django\.http\.QueryDict)$/;

/** PHP and Django expose a header under its CGI name. Host and Cookie are excluded, since a probe cannot set them. */
const CGI_HEADER = /^(?:\$_SERVER|request\.META|request\.environ)\.HTTP_(?!HOST$|COOKIE$)(\w+)$/;

/** Methods of the request that take an input's name. */
const INPUT_GETTERS = new Map(
  mapPathsToPositions(
    {
      query: 'Query DefaultQuery GetQuery QueryArray FormValue',
      path: 'Param PathValue param',
      form: 'PostForm DefaultPostForm GetPostForm PostFormValue',
      header: 'get header GetHeader',
      cookie: 'Cookie',
    },
    'request.',
  ),
);

/** Other access paths of the request object. */
const REQUEST_ALIASES = new Set([
  'flask.request',
  'quart.request',
  'connexion.request',
  'request.Request',
  'request.request',
  'request.req',
]);

export function createInputValue(
  state: InterpreterState,
  position: InputPosition,
  name: string | null,
  readSite: CodeSite,
): AbstractValue {
  const taint: Taint = { position, name, safeRuleMask: 0, readSite, when: state.context.when, concatenations: [] };
  state.eventCount++;
  state.context.trace.inputReads.push({ taint, when: state.context.when });
  return { taints: [taint], isRawInput: true };
}

function createRawInput(
  state: InterpreterState,
  position: InputPosition,
  site: CodeSite,
  textPrefix?: string,
): AbstractValue {
  const { taints = [] } = createInputValue(state, position, null, site);
  // Browsers percent-encode `<` and `"` in a query string, so it is safe in HTML until it is decoded.
  const htmlMask = position === 'query' ? getRuleMask('reflected-xss') : 0;
  // Code that rebuilds the request's own URL from its parts stays on the same host.
  const safeRuleMask = htmlMask | (textPrefix ? getRuleMask('open-redirect', 'server-side-request-forgery') : 0);
  return { taints: taints.map((taint) => ({ ...taint, part: 'raw', safeRuleMask, textPrefix })) };
}

/** Whether `value` is an object that holds inputs by name, such as `req.query`. */
export const isInputContainer = ({ isRawInput, taints }: AbstractValue) => !!isRawInput && taints?.[0]?.name === null;

/** Returns any one of the names, or of the values, in an input container. */
export const getInputPart = ({ taints }: AbstractValue, part: 'names' | 'values'): AbstractValue => ({
  taints: taints?.map((taint) => ({ ...taint, part })),
});

/** Returns the container that results from parsing `text`, if that is the request's query string or URL. */
export function parseQueryString(state: InterpreterState, text: AbstractValue | undefined, site: CodeSite) {
  const isQueryString =
    /^request\.url\b/.test(text?.path ?? '') ||
    text?.taints?.some(({ position, name }) => position === 'query' && name === null);
  return isQueryString ? createInputValue(state, 'query', null, site) : undefined;
}

/** Returns the value for an access `path` outside the repository, which is tainted if it is part of the request. */
export function resolveExternalValue(state: InterpreterState, path: string, site: CodeSite): AbstractValue {
  if (path.length > 200) return { path: path.slice(-100) };
  if (REQUEST_ALIASES.has(path)) {
    state.eventCount++;
    return REQUEST;
  }
  const header = CGI_HEADER.exec(path)?.[1];
  if (header) return { ...createInputValue(state, 'header', header.toLowerCase().replaceAll('_', '-'), site), path };
  if (!/^(request|URL|url)\b|^\$_|^getallheaders/.test(path)) return { path };
  const [, rawPosition, textPrefix] = RAW_INPUTS.find(([pattern]) => pattern.test(path)) ?? [];
  if (rawPosition) return { ...createRawInput(state, rawPosition, site, textPrefix), path };
  // In JavaScript, `request.url` is a string. In Python it may be an object.
  if (path === 'request.url' && site.unit.language === 'javascript')
    return { ...createRawInput(state, 'query', site, '/path?'), path };
  const position = INPUT_CONTAINERS.get(path);
  return position ? { ...createInputValue(state, position, null, site), path } : { path };
}

/** Returns the member `key` of a tainted value. */
export function getInputMember(
  state: InterpreterState,
  { taints = [], isRawInput, path }: AbstractValue,
  key: string | undefined,
  site: CodeSite,
): AbstractValue {
  if (key === 'length') return {};
  if (path === 'URL()') return { taints, path: `URL().${key}` };
  const [taint] = taints;
  // In a query or a form, a key after the parameter name is an index or a string property, not another input.
  if (!isRawInput || !taint || key === undefined || (taint.name !== null && taint.position !== 'json'))
    return { taints };
  const namedInput = createInputValue(state, taint.position, taint.name === null ? key : `${taint.name}.${key}`, site);
  return taint.safeRuleMask
    ? {
        ...namedInput,
        taints: namedInput.taints?.map((memberTaint) => ({ ...memberTaint, safeRuleMask: taint.safeRuleMask })),
      }
    : namedInput;
}

/** The result of a call that reads an input, or undefined for any other call. */
export function evaluateInputGetter(state: InterpreterState, call: CallSite): AbstractValue | undefined {
  const { callee, receiver, method, args, named } = call;
  const key = getConstant(args[0]);
  if (receiver?.isRawInput && /^(get|getlist|getAll|pop|Get)$/.test(method)) {
    const value = getInputMember(state, receiver, key, call);
    return /^(int|float|bool)$/.test(named.get('type')?.path ?? '') ? {} : value;
  }
  if (/^request\.(META|environ)\.get$/.test(callee.path ?? '') && key)
    return resolveExternalValue(state, `request.META.${key}`, call);
  const parsedQuery = QUERY_STRING_PARSERS.test(callee.path ?? '') && parseQueryString(state, args[0], call);
  if (parsedQuery) return parsedQuery;
  const position = INPUT_GETTERS.get(`${receiver?.path}.${method}`);
  if (position && key) return createInputValue(state, position, key, call);
  if (/^(url\.)?(URL|parse)$/.test(callee.path ?? '') && /^request\.(url|originalUrl)$/.test(args[0]?.path ?? '')) {
    return { path: method === 'parse' ? 'url.parse(request)' : 'URL(request)' };
  }
  if (callee.path === 'file_get_contents' && key === 'php://input')
    return { ...createRawInput(state, 'json', call), isRawInput: true };
  if (callee.path === 'filter_input')
    return createInputValue(
      state,
      args[0]?.path === 'INPUT_POST' ? 'form' : 'query',
      getConstant(args[1]) ?? null,
      call,
    );
  if (receiver === REQUEST && /^(Should)?Bind/.test(method))
    bindStructInputs(state, call, /Query/.test(method) ? 'query' : 'json');
  if (method === 'Decode' && receiver?.producedBy?.args[0]?.path === 'request.Body')
    bindStructInputs(state, call, 'json');
  return undefined;
}

/** Go fills a struct from the request, by the names in its tags. */
function bindStructInputs(state: InterpreterState, call: CallSite, position: InputPosition): void {
  for (const { name, decorators } of call.args[0]?.instanceOf?.class?.node.fields ?? []) {
    const tag = decorators?.[0]?.kind === 'text' ? decorators[0].value : '';
    const tagName = (position === 'json' ? /json:"([^",]+)/ : /form:"([^",]+)/).exec(tag)?.[1];
    if (tagName !== '-') createInputValue(state, position, tagName ?? name, call);
  }
}
