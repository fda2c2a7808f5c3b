import type { InputCheck } from '../../scanner/check.ts';
import { buildDifferentialProof, detectBySyntaxError } from '../../scanner/query-injection.ts';

const escapeLdapLetter = (letter: string) => `\\${letter.charCodeAt(0).toString(16)}`;

export const ldapInjectionCheck: InputCheck = {
  id: 'ldap-injection',
  title: 'LDAP injection',
  cwe: 'CWE-90',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description:
    'The input becomes part of an LDAP search filter, so an attacker can list the directory’s entries and read their attributes letter by letter.',
  method:
    'A filter syntax error that disappears with a complete escape sequence, or an escaped letter that matches the same entries as the letter.',
  remediation:
    'Escape the value with the LDAP library’s function for filters (RFC 4515), or build the filter from objects and not from text.',
  budget: 80,
  scope: 'input',
  identifiesSink: true,
  storedValueUse: 'sink',
  isApplicable: () => true,

  async *run(insertionPoint) {
    const { target, value } = insertionPoint;
    yield* detectBySyntaxError(insertionPoint, 'ldap', [['\\', '\\61']]);
    if (insertionPoint.hasKnownSink()) return;
    // Continues only for a value that looks like a name or an email address, as LDAP directories store them.
    if (
      !/^[\w .@-]+$/.test(value) ||
      !/[a-z]/i.test(value) ||
      !(await insertionPoint.profileParameter()).affectsResponse
    )
      return;
    const buildValue = (isSameLetter: boolean) =>
      value.replace(/[a-z]/i, (letter) => escapeLdapLetter(isSameLetter ? letter : /q/i.test(letter) ? 'x' : 'q'));
    if (!(await target.isSamePage(target.baseline, await insertionPoint.sendProbe(buildValue(true))))) return;
    if (await target.isSamePage(target.baseline, await insertionPoint.sendProbe(buildValue(false)))) return;
    const assertion = { kind: 'filter-escape', plain: 'plain value' };
    yield buildDifferentialProof(insertionPoint, ['same letter', 'other letter'], buildValue, assertion, {
      leadingSteps: [target.buildStep('plain value')],
    });
  },
};
