import type { EndpointSpec } from '../../contracts/surface.ts';
import { listTemplates } from '../../http/request-template.ts';
import { RequestNotSentError } from '../client/client.ts';
import { MissingCaptureError } from '../proof/replay.ts';
import { createInsertionPoint, listInsertionInputs, type ParameterProfile } from '../scanner/insertion-point.ts';
import { type RunnerOptions, sendBaseline } from './baseline.ts';

const MAX_DESCRIBED_INPUTS = 15;

function describeProfile(profile: ParameterProfile, baselineStatus: number): string {
  const [markerStatus, syntaxStatus] = [
    profile.markerProbe.response.status,
    profile.metacharacterProbe.response.status,
  ];
  if (profile.isNumericOnly) return 'only numbers pass its validation';
  if (markerStatus >= 400 && markerStatus !== baselineStatus && !profile.isSyntaxSensitive)
    return `any changed value is rejected with ${markerStatus}, so probes may not get past its validation`;
  if (profile.isSyntaxSensitive)
    return `quotes and brackets change the response (${syntaxStatus}), but no check could prove why`;
  if (profile.isReflected) return 'it is reflected, and quotes and brackets change nothing else';
  return profile.affectsResponse
    ? 'it changes the response, and quotes and brackets act as plain text'
    : 'it has no effect on the response; if it is stored, register the page that uses it and then this request again';
}

/** Describes how the application reacts to each input of the endpoint's latest registered template. */
export async function describeInputReactions(endpoint: EndpointSpec, options: RunnerOptions): Promise<string[]> {
  const { target } = await sendBaseline(listTemplates(endpoint).at(-1) ?? endpoint, options);
  if (!target) return [];
  const inputs = listInsertionInputs(target).slice(0, MAX_DESCRIBED_INPUTS);
  if (inputs.length === 0) return ['It has no input to probe; pathTemplate marks a path segment as one'];
  return Array.fromAsync(inputs, async (input) => {
    const reaction = await createInsertionPoint(target, input, () => false)
      .profileParameter()
      .then(
        (profile) => describeProfile(profile, target.baseline.response.status),
        (error) => {
          if (error instanceof RequestNotSentError || error instanceof MissingCaptureError) return error.message;
          throw error;
        },
      );
    return `${input.position} ${input.name}: ${reaction}`;
  });
}
