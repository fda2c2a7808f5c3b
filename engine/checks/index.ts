import type { Check } from '../scanner/check.ts';
import { accountEnumerationCheck } from './access/account-enumeration.ts';
import { amountTamperingCheck } from './access/amount-tampering.ts';
import { csrfCheck } from './access/csrf.ts';
import { excessDataCheck } from './access/excess-data.ts';
import { functionLevelAuthorizationCheck } from './access/function-level-authorization.ts';
import { massAssignmentCheck } from './access/mass-assignment.ts';
import { missingAuthenticationCheck } from './access/missing-authentication.ts';
import { objectLevelAuthorizationCheck } from './access/object-level-authorization.ts';
import { repeatedActionCheck } from './access/repeated-action.ts';
import { unverifiedTokenCheck } from './access/unverified-token.ts';
import { websocketHijackingCheck } from './access/websocket-hijacking.ts';
import { apiConsoleCheck } from './configuration/api-console.ts';
import { certificateExpiryCheck } from './configuration/certificate-expiry.ts';
import { cleartextCheck } from './configuration/cleartext.ts';
import { cookieHttpOnlyCheck } from './configuration/cookie-http-only.ts';
import { cookieSecureCheck } from './configuration/cookie-secure.ts';
import { corsCheck } from './configuration/cors.ts';
import { debugPageCheck } from './configuration/debug-page.ts';
import { errorDisclosureCheck } from './configuration/error-disclosure.ts';
import { exposedFileCheck } from './configuration/exposed-file.ts';
import { graphqlIntrospectionCheck } from './configuration/graphql-introspection.ts';
import { jsonpCheck } from './configuration/jsonp.ts';
import { scriptSecretCheck } from './configuration/script-secret.ts';
import { securityHeadersCheck } from './configuration/security-headers.ts';
import { vulnerableLibraryCheck } from './configuration/vulnerable-library.ts';
import { commandInjectionCheck } from './injection/command-injection.ts';
import { expressionInjectionCheck } from './injection/expression-injection.ts';
import { fileInclusionCheck } from './injection/file-inclusion.ts';
import { headerInjectionCheck } from './injection/header-injection.ts';
import { ldapInjectionCheck } from './injection/ldap-injection.ts';
import { nosqlInjectionCheck } from './injection/nosql-injection.ts';
import { pathTraversalCheck } from './injection/path-traversal.ts';
import { serverSideRequestForgeryCheck } from './injection/server-side-request-forgery.ts';
import { sqlInjectionCheck } from './injection/sql-injection.ts';
import { templateInjectionCheck } from './injection/template-injection.ts';
import { xmlExternalEntityCheck } from './injection/xml-external-entity.ts';
import { xpathInjectionCheck } from './injection/xpath-injection.ts';
import { domOpenRedirectCheck } from './xss/dom-open-redirect.ts';
import { domXssCheck } from './xss/dom-xss.ts';
import { openRedirectCheck } from './xss/open-redirect.ts';
import { pageAddressInjectionCheck } from './xss/page-address-injection.ts';
import { reflectedXssCheck } from './xss/reflected-xss.ts';
import { storedXssCheck } from './xss/stored-xss.ts';

/** Every check, in the order in which those of one scope run. A test compares this list with the directory. */
export const CHECKS: Check[] = [
  objectLevelAuthorizationCheck,
  missingAuthenticationCheck,
  functionLevelAuthorizationCheck,
  excessDataCheck,
  jsonpCheck,
  repeatedActionCheck,
  amountTamperingCheck,
  massAssignmentCheck,
  csrfCheck,
  websocketHijackingCheck,
  pathTraversalCheck,
  sqlInjectionCheck,
  nosqlInjectionCheck,
  xpathInjectionCheck,
  ldapInjectionCheck,
  commandInjectionCheck,
  templateInjectionCheck,
  expressionInjectionCheck,
  fileInclusionCheck,
  xmlExternalEntityCheck,
  serverSideRequestForgeryCheck,
  headerInjectionCheck,
  reflectedXssCheck,
  storedXssCheck,
  domXssCheck,
  pageAddressInjectionCheck,
  openRedirectCheck,
  domOpenRedirectCheck,
  unverifiedTokenCheck,
  corsCheck,
  graphqlIntrospectionCheck,
  exposedFileCheck,
  debugPageCheck,
  apiConsoleCheck,
  scriptSecretCheck,
  vulnerableLibraryCheck,
  errorDisclosureCheck,
  securityHeadersCheck,
  cleartextCheck,
  certificateExpiryCheck,
  cookieHttpOnlyCheck,
  cookieSecureCheck,
  accountEnumerationCheck,
];
