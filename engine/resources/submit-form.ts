import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import type { HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import { buildRequestStep, type InputOverride } from '../analysis/request-builder.ts';
import type { HttpRequest } from '../client/client.ts';
import { createFormRequest } from '../crawler/observed-request.ts';

/** Builds the request that a browser sends for the form, with `values` typed in. Other blank fields stay blank. */
export function buildFormSubmission(
  form: HtmlForm,
  page: ParsedPage,
  values: Record<string, string> = {},
): HttpRequest {
  const { method, origin, path, inputs, label } = createFormRequest(form, page);
  const query = new URL(form.action).searchParams;
  const getServedValue = ({ name, position, kind, optional, value }: Input) => {
    if (kind === 'anti-forgery')
      return (
        (position === 'query' && query.get(name)) || (form.fields.find((field) => field.name === name)?.value ?? '')
      );
    return values[name] ?? (optional ? '' : value);
  };
  const overrides: InputOverride[] = inputs.map((input) => ({ input, value: getServedValue(input) }));
  const endpoint: EndpointSpec = {
    method,
    origin,
    path,
    type: 'web-endpoint',
    description: '',
    authRequired: null,
    recipe: { inputs, label },
  };
  const { url, headers, body, charset } = buildRequestStep(endpoint, 'form', null, overrides);
  return { method, url, headers: [...headers, ['referer', page.url]], body, label, charset };
}

/** Returns the POST form of the page whose fields are most like `names`, if it has at least half of them. */
export function findSimilarForm(page: ParsedPage | undefined, names: string[]): HtmlForm | undefined {
  const normalizeName = (name: string) => name.replace(/\d+/g, '');
  const expectedNames = new Set(names.map(normalizeName));
  return (page?.forms ?? [])
    .filter(({ method }) => method === 'POST')
    .map((form) => {
      const formNames = new Set(form.fields.map(({ name }) => normalizeName(name)));
      return { form, sharedCount: formNames.intersection(expectedNames).size, size: formNames.size };
    })
    .filter(({ sharedCount }) => sharedCount * 2 >= expectedNames.size)
    .sort((a, b) => b.sharedCount - a.sharedCount || a.size - b.size)[0]?.form;
}
