import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import type { HtmlForm } from '../../http/html-parser.ts';
import { describeFormStructure } from '../../policy/form-structure.ts';
import type { HttpResponse } from '../client/client.ts';
import { createFormRequest } from '../crawler/observed-request.ts';
import { parseResponsePage } from '../resources/context.ts';
import { findSimilarForm } from '../resources/submit-form.ts';
import { type Binding, withInputs } from './resource-binding.ts';

const isFormInput = ({ position }: Input) => position === 'form' || position === 'multipart';

/**
 * Returns the endpoint with the inputs of its form as `formPage` serves it now, in place of those that discovery saw on
 * an existing resource. Returns undefined if the page has no such form.
 */
export function readLiveForm(
  { endpoint, resources }: Binding,
  formPage: HttpResponse,
): { endpoint: EndpointSpec; form: HtmlForm } | undefined {
  const { inputs } = endpoint.recipe;
  const page = parseResponsePage(formPage);
  if (!page) return undefined;
  const isPlaceholder = ({ value }: Input) => resources.some(({ idPlaceholder }) => idPlaceholder === value);
  const selectors = inputs.filter((input) => isFormInput(input) && input.kind === 'fixed' && !isPlaceholder(input));
  const hasSelectors = ({ fields }: HtmlForm) =>
    selectors.every(({ name, value }) => fields.some((field) => field.name === name && field.value === value));
  const names = inputs.filter(isFormInput).map(({ name }) => name);
  const form = findSimilarForm({ ...page, forms: page.forms.filter(hasSelectors) }, names);
  if (!form) return undefined;

  const fixedNames = [...describeFormStructure(form).references, ...selectors.map(({ name }) => name)];
  function bindInput(input: Input): Input {
    if (fixedNames.includes(input.name)) {
      const value = resources.findLast(({ id }) => id === input.value)?.idPlaceholder ?? input.value;
      return { ...input, value, kind: 'fixed' };
    }
    let { value } = input;
    for (const { resource, markerPlaceholder } of resources)
      if (resource.marker && typeof value === 'string') value = value.replaceAll(resource.marker, markerPlaceholder);
    return { ...input, value };
  }
  const liveInputs = createFormRequest(form, page).inputs.filter(isFormInput).map(bindInput);
  return { endpoint: withInputs(endpoint, [...inputs.filter((input) => !isFormInput(input)), ...liveInputs]), form };
}
