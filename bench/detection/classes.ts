interface VulnerabilityClass {
  /** An Assay issue belongs to the class that lists its CWE. */
  cwes: number[];
  /** Wapiti's modules for the class, and the headings of its report. Absent where Wapiti has no check. */
  wapiti?: { modules: string[]; categories: string[] };
}

const TABLE = {
  'sql-injection': {
    cwes: [89],
    wapiti: { modules: ['sql', 'timesql'], categories: ['SQL Injection', 'Blind SQL Injection'] },
  },
  xss: {
    cwes: [79, 80, 83],
    wapiti: {
      modules: ['xss', 'permanentxss'],
      categories: [
        'Reflected Cross Site Scripting',
        'Stored Cross Site Scripting',
        'HTML Injection',
        'Stored HTML Injection',
      ],
    },
  },
  'open-redirect': { cwes: [601], wapiti: { modules: ['redirect'], categories: ['Open Redirect'] } },
  'path-traversal': { cwes: [22, 23, 36, 98], wapiti: { modules: ['file'], categories: ['Path Traversal'] } },
  'command-injection': { cwes: [77, 78], wapiti: { modules: ['exec'], categories: ['Command execution'] } },
  'header-injection': { cwes: [93, 113], wapiti: { modules: ['crlf'], categories: ['CRLF Injection'] } },
  'ldap-injection': { cwes: [90], wapiti: { modules: ['ldap'], categories: ['LDAP Injection'] } },
  'xml-entities': { cwes: [611], wapiti: { modules: ['xxe'], categories: ['XML External Entity'] } },
  'missing-authentication': { cwes: [306] },
  'object-authorization': { cwes: [639] },
  'function-authorization': { cwes: [285, 862] },
  'mass-assignment': { cwes: [915] },
  'data-exposure': { cwes: [200, 213, 359] },
  'account-enumeration': { cwes: [203, 204] },
  'unverified-token': { cwes: [347] },
  'graphql-introspection': { cwes: [497] },
  cors: { cwes: [942] },
  csrf: { cwes: [352] },
  'business-logic': { cwes: [837, 1284] },
  'exposed-file': { cwes: [489, 538] },
  'error-disclosure': { cwes: [209] },
  'cookie-flags': { cwes: [614, 1004] },
  'security-headers': { cwes: [693] },
  tls: { cwes: [319, 324] },
} satisfies Record<string, VulnerabilityClass>;

export type VulnerabilityClassName = keyof typeof TABLE;
export const VULNERABILITY_CLASSES: Record<VulnerabilityClassName, VulnerabilityClass> = TABLE;
export const CLASS_NAMES = Object.keys(TABLE) as VulnerabilityClassName[];
