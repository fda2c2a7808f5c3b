import { getSampleText } from '../../http/sample-values.ts';
import { addInputs, type CrawlRoleName, type DiscoveredEndpoint } from './endpoint-registry.ts';
import { inferResourceType, normalizeFieldName, type ObservedObjectStore } from './object-store.ts';

/** Fields that the server sets. */
const SERVER_GENERATED_FIELD = /^(id|uuid|url|href|self|version|(created|updated|modified|deleted)(at|on|by)?)$/;
/** Fields that accept only a few values, so generated text would be rejected. */
const ENUM_FIELD = /(status|state|type|kind|category|currency|country|language|locale|priority|unit|colou?r|size)$/;

/** Completes the JSON body of a write endpoint from an observed object of the same resource type. */
export function inferBodyInputs(
  endpoint: DiscoveredEndpoint,
  objectStore: ObservedObjectStore,
  activeRoles: CrawlRoleName[],
) {
  const { method, template, graphql, source, type, inputs } = endpoint;
  if (!['POST', 'PUT', 'PATCH'].includes(method) || graphql || type !== 'api-endpoint') return;
  const [object] = activeRoles.flatMap(
    (roleName) =>
      objectStore.getObjects(roleName, { resourceType: inferResourceType(template) ?? '', field: 'id' })[0] ?? [],
  );
  if (!object) return;

  // When a script passes a variable as the body, no field names were extracted from it.
  if (source !== 'declared' && [...inputs.values()].every(({ position }) => position === 'query')) {
    const fields = [...object.fields].filter(([field]) => !SERVER_GENERATED_FIELD.test(field));
    addInputs(
      endpoint,
      fields.map(([field, value]) => {
        const name = objectStore.getOriginalFieldName(field);
        return {
          position: 'json',
          name,
          value: typeof value === 'string' && !field.endsWith('id') ? getSampleText(name) : value,
        };
      }),
    );
  }
  for (const input of inputs.values()) {
    const field = normalizeFieldName(input.name);
    const isPlaceholder = input.position === 'json' && input.value === getSampleText('');
    const observedValue = object.fields.get(field);
    // Free text keeps its placeholder: a real title may have to be unique, and a real name is personal data.
    if (isPlaceholder && observedValue !== undefined && (typeof observedValue !== 'string' || ENUM_FIELD.test(field)))
      input.value = observedValue;
  }
}
