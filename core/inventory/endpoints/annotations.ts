import type { EndpointAnnotations } from '../../../contracts/rest/endpoints.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import type { Endpoint } from './model.ts';

type LocationColumns = Pick<Endpoint, 'location' | 'startLineNumber' | 'endLineNumber'>;

function toLocationColumns(fields: Partial<LocationColumns>, current?: Endpoint): Partial<Endpoint> {
  if (Object.values(fields).every((value) => value === undefined)) return {};
  const {
    location = current?.location ?? null,
    startLineNumber = current?.startLineNumber ?? null,
    endLineNumber = current?.endLineNumber ?? null,
  } = fields;
  if (startLineNumber && endLineNumber && endLineNumber < startLineNumber)
    throw createBadRequestError(`endLineNumber ${endLineNumber} is less than startLineNumber ${startLineNumber}`);
  return { location, startLineNumber, endLineNumber, hasManualLocation: location !== null };
}

function toAuthColumns(
  authRequired: boolean | undefined,
  authenticationRequired: EndpointAnnotations['authenticationRequired'],
): Partial<Endpoint> {
  if (authenticationRequired === undefined) return { authRequired };
  if (authenticationRequired && authRequired === !authenticationRequired.required)
    throw createBadRequestError('authRequired contradicts authenticationRequired.required');
  return {
    authRequired: authenticationRequired?.required ?? authRequired ?? null,
    authDetails: authenticationRequired?.details ?? null,
  };
}

/** Converts the annotations in a request's `fields` to columns. Its other fields are returned unchanged. */
export function convertAnnotationsToColumns<Fields extends EndpointAnnotations>(fields: Fields, current?: Endpoint) {
  const { location, startLineNumber, endLineNumber, authRequired, authenticationRequired, ...remainingFields } = fields;
  const { objectives, transport: _, ...columns } = remainingFields;
  // A client that appends to the list that it read also sends the generated objectives back.
  const generatedTexts = new Set(current?.objectives.map(({ text }) => text));
  return {
    ...columns,
    ...toLocationColumns({ location, startLineNumber, endLineNumber }, current),
    ...toAuthColumns(authRequired, authenticationRequired),
    customObjectives: objectives && [...new Set(objectives).difference(generatedTexts)],
  };
}

/** Returns the annotations that guide a model, as lines of text. It is empty if there are none. */
export function formatAnnotations({ customObjectives, authDetails, businessLogic, threatModel }: Endpoint): string {
  return [
    ...customObjectives.map((text) => `Objective: ${text}`),
    authDetails && `Authentication: ${authDetails}`,
    businessLogic && `Business logic: ${businessLogic}`,
    threatModel && `Threat model: ${threatModel}`,
  ]
    .filter(Boolean)
    .join('\n');
}
