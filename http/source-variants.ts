import type { HeaderList } from '../contracts/common.ts';
import type { EndpointSpec, Input, InputRef, RequestTemplate } from '../contracts/surface.ts';
import { cookieCodec } from './codecs/cookie.ts';
import { parseRequestTemplate } from './request-template.ts';

/** Returns the first template of `recipe`, with each of `changes` replacing the input of its name, or added. */
export function applyVariant(recipe: RequestTemplate, changes: Input[]): RequestTemplate {
  const { alternatives: _, sourceVariants: __, ...template } = recipe;
  const findMatch = (inputs: Input[], { position, name }: Input) =>
    inputs.find((input) => input.position === position && input.name === name);
  const replaced = template.inputs.map((input) => ({ ...input, ...findMatch(changes, input) }));
  return { ...template, inputs: [...replaced, ...changes.filter((change) => !findMatch(template.inputs, change))] };
}

/** Returns the endpoint once for each variant that source analysis added to it. */
export const listSourceVariants = (endpoint: EndpointSpec): EndpointSpec[] =>
  endpoint.recipe.sourceVariants?.map((changes) => ({ ...endpoint, recipe: applyVariant(endpoint.recipe, changes) })) ??
  [];

/** Returns the values that `request` sends for an input. The query and the body count as one position. */
export function listSentValues(
  request: { url: string; headers: HeaderList; body?: string },
  { position, name }: InputRef,
): string[] {
  const getHeaderValues = (headerName: string) =>
    request.headers.flatMap(([key, value]) => (key.toLowerCase() === headerName ? value : []));
  if (position === 'header') return getHeaderValues(name.toLowerCase());
  const fields =
    position === 'cookie'
      ? getHeaderValues('cookie').flatMap((header) => cookieCodec.parse(header) ?? [])
      : parseRequestTemplate(request).inputs;
  return position === 'path' ? [] : fields.flatMap((field) => (field.name === name ? String(field.value) : []));
}
