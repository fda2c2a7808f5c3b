import { formatPlaceholder, PASSWORD } from '../../../contracts/proof.ts';
import type { EndpointSpec } from '../../../contracts/surface.ts';
import { LOGIN_PASSWORD_NAME } from '../../../policy/secret-names.ts';
import { looksLikeSignUp } from '../../../policy/unsafe-actions.ts';
import { generateMarker } from '../../analysis/marker.ts';
import { buildCsrfFetchStep, buildRequestStep } from '../../analysis/request-builder.ts';
import { buildUnknownUsername } from '../../proof/assertions/name-revealed.ts';
import type { SiteCheck } from '../../scanner/check.ts';

function findCredentialInputs({ recipe }: EndpointSpec) {
  const inputs = recipe.inputs.filter(
    ({ kind, position }) => !kind && ['form', 'json', 'multipart', 'graphql'].includes(position),
  );
  const password = inputs.find(({ name }) => LOGIN_PASSWORD_NAME.test(name) || name === 'p');
  const user = inputs.find((input) => input !== password && /user|mail|login|name|account|^u$|^log$/i.test(input.name));
  return password && user ? { password, user } : undefined;
}

export const accountEnumerationCheck: SiteCheck = {
  id: 'account-enumeration',
  title: 'Account enumeration',
  cwe: 'CWE-204',
  cvss: { score: 5.3, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N' },
  description:
    'The response to a failed sign-in reveals whether the account exists, so anyone can enumerate usernames.',
  method:
    'On staging, a configured username with a wrong password gets a different response than three nonexistent usernames. Each account gets at most one wrong password in a run, and two in a retest.',
  remediation: 'Return the same status and message for an unknown username and for a wrong password.',
  budget: 8,
  scope: 'site',

  async *run({ surface, origin, roles }) {
    const usernames = new Set(
      roles.toSorted((a, b) => Number(a.privileged) - Number(b.privileged)).flatMap(({ username }) => username ?? []),
    );
    const loginEndpoints = surface.filter(
      (candidate) =>
        candidate.origin === origin &&
        candidate.type === 'auth-endpoint' &&
        candidate.method === 'POST' &&
        !looksLikeSignUp(candidate.path) &&
        findCredentialInputs(candidate),
    );
    // Each route uses a different account, and no probe precedes the proof, so that an account gets one wrong
    // password.
    for (const [index, username] of [...usernames].slice(0, 2).entries()) {
      const endpoint = loginEndpoints[index];
      const fields = endpoint && findCredentialInputs(endpoint);
      if (!endpoint || !fields) return;
      const buildLoginSteps = (name: string, value: string) =>
        [
          buildCsrfFetchStep(endpoint, `form for ${name}`, null) ?? [],
          buildRequestStep(endpoint, name, null, [
            { input: fields.user, value },
            { input: fields.password, value: formatPlaceholder(PASSWORD) },
          ]),
        ].flat();
      const unknown = ['unknown username 1', 'unknown username 2', 'unknown username 3'];
      const steps = unknown
        .map((name) => buildLoginSteps(name, buildUnknownUsername(username, generateMarker())))
        .toSpliced(2, 0, buildLoginSteps('existing username', username))
        .flat();
      const assertion = { kind: 'name-revealed', known: 'existing username', unknown };
      yield { endpoint, input: fields.user, proof: { steps, assertion } };
    }
  },
};
