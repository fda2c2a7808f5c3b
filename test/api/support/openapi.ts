import Ajv from 'ajv/dist/2020.js';

/** Fetches the service's OpenAPI document, and returns a function that throws if a response does not conform to it. */
export async function createResponseValidator(baseUrl: string) {
  const document = await (await fetch(`${baseUrl}/openapi.json`)).json();
  const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } });
  const validators = new Map();
  const operations = Object.entries(document.paths)
    .sort(([a], [b]) => a.split('{').length - b.split('{').length)
    .map(([path, methods]) => ({ pattern: new RegExp(`^${path.replace(/\{\w+\}/g, '[^/]+')}$`), methods }));

  return (method: string, url: string, { status, headers, body }) => {
    const verb = method.toLowerCase();
    const path = url.split('?')[0];
    const responses = operations.find(({ pattern, methods }) => methods[verb] && pattern.test(path))?.methods[verb]
      .responses;
    const documentedResponse = responses?.[status] ?? (status >= 400 && responses?.default);
    if (!documentedResponse && status !== 404)
      throw new Error(`${method} ${url} returned ${status}, which is not documented`);
    if (documentedResponse?.content?.['text/csv'] && headers.get('content-type').startsWith('text/csv')) return;
    const schema = documentedResponse
      ? documentedResponse.content['application/json']?.schema
      : document.components.schemas.Error;
    if (!schema) return;
    const key = JSON.stringify(schema);
    if (!validators.has(key)) validators.set(key, ajv.compile({ ...schema, components: document.components }));
    const validate = validators.get(key);
    if (!validate(body)) throw new Error(`${method} ${url} (${status}): ${ajv.errorsText(validate.errors)}`);
  };
}
