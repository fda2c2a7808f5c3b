import type { SourceFinding } from '../../contracts/source.ts';
import { getLockfileEcosystem } from '../../policy/source-files.ts';
import { findSecretMatches } from '../analysis/secret-patterns.ts';
import { getLineNumber } from './program/program.ts';

/**
 * Finds committed secrets. `findings` never contain a value; `confirmedValues` has the reported values, and `values`
 * adds the low-confidence ones.
 */
export function findSecrets(files: ReadonlyMap<string, string>) {
  const findings: SourceFinding[] = [];
  const values = new Set<string>();
  const confirmedValues = new Set<string>();
  for (const [path, text] of files) {
    const file = { text };
    const reported = new Set<string>();
    for (const { label, value, index, isHighConfidence } of getLockfileEcosystem(path)
      ? []
      : findSecretMatches(path, text)) {
      // A multi-line key is masked line by line, since source is returned in lines.
      const lines = value.split(/\s+|\\n/).filter(({ length }) => length >= 8);
      for (const line of lines) values.add(line);
      if (!isHighConfidence || reported.has(value)) continue;
      for (const line of lines) confirmedValues.add(line);
      reported.add(value);
      const line = getLineNumber(file, index);
      findings.push({
        ...{
          kind: 'secret',
          rule: 'committed-secret',
          cwe: 'CWE-798',
          severity: 'high',
          reaches: [],
          mitigated: false,
          fix: null,
        },
        place: { file: path, startLine: line, endLine: line },
        symbol: label,
        name: `Committed secret in ${path} (${label})`,
        description:
          'A credential is written into the repository, where everyone with the code or its history can read it. Assay did not try it, so whether it is still valid needs a manual check.',
        remediation:
          'Revoke it and issue a new one, since it stays in the history. Read the new one from the environment or a secret store.',
        evidence: `${path}:${line}: ${label}, ${value.length} characters, masked`,
      });
    }
  }
  return { findings, values: [...values], confirmedValues: [...confirmedValues] };
}
