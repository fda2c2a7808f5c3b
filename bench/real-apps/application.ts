import type { DiffRules } from './diff/rules.ts';
import type { Tables } from './diff/snapshot.ts';
import type { AccessLogEntry } from './runtime/access-log.ts';
import type { Directories, Host } from './runtime/host.ts';

export interface Account {
  role: string;
  username: string;
  password: string;
  privileged: boolean;
}

/** The keys of `assay scan --config` that depend on the application. */
export interface TargetConfig {
  credentials: (
    | (Account & { type: 'password'; loginUrl: string })
    | { type: 'bearer'; role: string; token: string; privileged: boolean }
  )[];
  schemas: string[];
}

export interface PlantedVulnerability {
  name: string;
  cwe: 'CWE-79' | 'CWE-89';
  /** Matches the `endpoint` of the issue. */
  endpoint: RegExp;
  /** Occurs in one form of the application only, so that it distinguishes the add form from the edit form. */
  parameter: string;
}

export interface RequiredEndpoint {
  name: string;
  /** `baseline` holds the rows from before the scan, to exclude requests that address an existing object. */
  matches(request: AccessLogEntry, baseline: Tables): boolean;
  /** Whether the response shows that the application processed the request. */
  isAccepted(request: AccessLogEntry): boolean;
}

export interface Application {
  /** Also the name of the module's directory, whose content is part of the template's cache key. */
  name: string;
  startPath: string;
  accounts: Account[];
  /** The login page, and the names of the form's fields. */
  login: { path: string; usernameField: string; passwordField: string };
  /** The pages that the `browse` scenario requests as each account. */
  pagePaths: string[];
  plantedVulnerabilities: PlantedVulnerability[];
  requiredEndpoints: RequiredEndpoint[];
  diffRules: DiffRules;
  /** Installs the missing packages, and returns the application's version. */
  install(): Promise<string>;
  /** Fills the empty `host.directories.state`. */
  seed(host: Host): Promise<void>;
  /** Starts the servers on a copy of the seeded state, and resolves once they accept requests. */
  start(host: Host): Promise<void>;
  readTables(directories: Directories): Promise<Tables>;
  /** API tokens and schemas, which are added to the password credentials of `accounts`. */
  readApiConfig?(directories: Directories): Promise<TargetConfig>;
}
