import { formatPlaceholder, NONCE, type Proof } from '../../contracts/proof.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import type { TargetRole } from '../client/client.ts';

/** The CVSS metric Privileges Required: none, low or high. */
export type PrivilegesRequired = 'N' | 'L' | 'H';

/** Returns the privileges of the role that sends the attack in `proof`. */
export function getPrivilegesRequired({ steps, assertion }: Proof, roles: TargetRole[]): PrivilegesRequired {
  const probeName = assertion.probe ?? (assertion.holds as string[] | undefined)?.[0];
  // The probe of a stored XSS is the victim's view of the page.
  const attackStep =
    assertion.via === 'stored'
      ? steps.find((step) => decodeRequestText(step).includes(formatPlaceholder(NONCE)))
      : steps.find(({ name }) => name === probeName);
  // A forged token needs no account.
  const role = attackStep?.token ? undefined : roles.find(({ name }) => name === attackStep?.role);
  if (!role) return 'N';
  return role.privileged ? 'H' : 'L';
}
